package web_test

import (
	"testing"
)

func openingTreesInPlace(t *testing.T, l *library, b *browser) {
	l.plant(append(numbered("/Books/Chapter %d", 120), "/Äpfel/Große Kiste", "/Zebra")...)
	proposal := l.propose("", create(numbered("/Zebra/Stripe %d", 400)...))
	b.signIn(proposal, l.admin.Token)
	b.press("392 more")
	b.press("Show 100 more")
	b.await("Stripe 400")
	rows := evaluate[int](b, `document.querySelectorAll("#created .tick + .leaf").length`)
	if rows != 400 || b.location() != proposal {
		t.Errorf("%s shows %d rows, want 400 in place", b.location(), rows)
	}

	b.follow("Folders")
	b.expect("main", "Äpfel 1 folder", "Books 120 folders", "Zebra")
	b.press("Open Books")
	b.await("Chapter 100")
	b.expect("main", "Chapter 2 ", "Chapter 10 ", "Show more", "Zebra")
	b.press("Show more")
	b.await("Chapter 120")
	b.follow("Chapter 120")
	b.back()
	b.await("Chapter 119")
}

func searching(_ *testing.T, l *library, b *browser) {
	l.plant(append(numbered("/Books/Chapter %d", 60), "/Äpfel/Große Kiste",
		"/Clients/Acme Ltd/2023/Contracts/Signed", "/Clients/Acme Ltd/2024/Contracts", "/Clients/Ember/2023/Contracts")...)
	b.signIn(l.URL+"/ui/folders", l.admin.Token)
	search := func(field, text string) {
		b.fill(field, text)
		b.follow(field)
	}
	for text, want := range map[string]string{
		"Acme 2023 contracts": "1 folder matches “Acme 2023 contracts”. Clients › Acme Ltd › 2023 › Contracts",
		"kiste apfel":         "Äpfel › Große Kiste",
		"/Clients/Ember/2023": "Folders › Clients › Ember 2023 Search Contains 1 folder",
		"Äpfel › Große Kiste": "no folders inside",
		`Z:pears\2023`:        "No folder matches",
	} {
		b.follow("Folders")
		search("Search all folders", text)
		b.expect("main", want)
	}
	b.open(l.URL + "/ui/folders?id=" + l.idOf("/Clients/Acme Ltd"))
	search("Search in this folder", "contracts")
	b.expect("#total", "2 folders match “contracts” in Acme Ltd")
	b.inspect("search")
	b.follow("Search all folders instead")
	b.expect("#total", "3 folders match")

	b.follow("Folders")
	search("Search all folders", "chapter")
	b.expect("#total", "60 folders match")
	b.press("Show more")
	b.await("Chapter 60")
	b.follow("Books › Chapter 60")
	b.back()
	b.await("Chapter 59")
}
