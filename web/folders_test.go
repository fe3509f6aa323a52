package web_test

import (
	"testing"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func filingFiles(t *testing.T, l *library, b *browser) {
	l.plant("/Uploads", "/Public")
	report := &folderv1.PutFilesRequest{Holder: "directus"}
	uploads := l.idOf("/Uploads")
	for _, name := range append(numbered("scan %d.pdf", 110), "<b>logo.png", "secret.png") {
		report.Files = append(report.Files, &folderv1.FileReport{Id: name, Name: name, Folder: uploads})
	}
	_, err := l.admin.PutFiles(t.Context(), report)
	check(t, err)
	policy := &folderv1.FolderHold{
		Folder: "/Public", Holder: "policies", Count: 1, Note: "The policy Guests", DecidesAccess: new(uint32(1)),
	}
	_, err = l.admin.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{policy}})
	check(t, err)
	_, err = l.admin.LeaseSync(t.Context(), &folderv1.LeaseSyncRequest{Runner: "test"})
	check(t, err)
	step := &folderv1.FileStep{From: "/Uploads/*.png", To: "/Public/Images/"}
	proposal := l.propose("File the images", &folderv1.Step{Kind: &folderv1.Step_File{File: step}})

	b.signIn(proposal, l.admin.Token)
	b.inspect("filing")
	b.expect("#filed", "2 files filed", "Public › Images", "<b>logo.png from Uploads")
	b.expect("#access", "The policy Guests", "comes to cover", "2 files in all")
	b.expect(".consequences", "1 folder will change", "2 files will be put into another folder")
	b.expectNone("go along")
	b.expect("#before", "Public Uploads 112 files") // The policy's hold is no file.
	b.press("Open Public")
	b.await("Images 2 files")
	b.follow("Images")
	b.expect("main", "not the tree as it is", "2 files in this folder", "<b>logo.png", "secret.png")
	b.follow("Back to the proposal")
	b.follow("Include secret.png")
	b.follow("Approve the rest")
	b.expect("#delivery", "It has not reached Directus yet")
	b.follow("See the change")
	b.expect("main", "Made 1 folder and filed 1 file", "not reached Directus yet", "<b>logo.png")

	b.open(l.URL + "/ui/folders?id=" + l.idOf("/Public"))
	b.expect("main", "policies needs this folder: The policy Guests")
	b.follow("Images")
	b.expect("#files", "<b>logo.png directus has yet to move it here")
	b.inspect("files")
	b.open(l.URL + "/ui/folders?id=" + uploads)
	b.expect("main", "111 files in this folder", "scan 2.pdf", "scan 10.pdf")
	b.press("Show more files")
	b.await("secret.png")
}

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
