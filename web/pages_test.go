package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestAReviewerOfOneSubtreeSeesOnlyThat(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		l := newLibrary(t, server.Config{Database: database}, "/Company/Brand/Logos", "/Company/Brand/Leaving", "/Company/Secret plans/Arriving", "/Secret staff")
		reviewer := l.reviewer("reviewer", "/Company/Brand")
		mixed := l.apply(l.admin, create("/Company/Brand/Fonts", "/Secret staff/Secret pay"),
			move("/Company/Brand/Leaving", "/Secret staff/Secret name"), move("/Company/Secret plans/Arriving", "/Company/Brand/"))
		outside := l.apply(l.admin, create("/Secret staff/Secret reviews"))
		inside := l.propose("Rename the logos", move("/Company/Brand/Logos", "/Company/Brand/Marks"))
		across := l.propose("Secret reason", move("/Company/Brand/Logos", "/Secret staff/"))
		_, err := l.Admin(t, "other").Create(t.Context(), &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: "Secret tenant"}}})
		check(t, err)

		v, secret := l.signIn(reviewer.Token), l.idOf("/Secret staff")
		pages := v.crawl(l.URL+"/ui/", l.URL)
		for _, page := range pages {
			page.expect(http.StatusOK)
		}
		pages = append(pages,
			v.get(across).expect(http.StatusNotFound, "pass it on to an admin"),
			v.post(across, url.Values{"decision": {"approve"}, "confirm": {l.proposalAt(across).GetConfirm()}}).expect(http.StatusNotFound),
			v.get(l.URL+"/ui/changes/"+outside).expect(http.StatusNotFound),
			v.get(l.URL+"/ui/changes/"+outside+"/undo").expect(http.StatusNotFound),
			v.get(l.URL+"/ui/changes/"+mixed).expect(http.StatusOK, "Arriving from a place that you may not see", "Leaving to a place that you may not see"),
			v.get(l.URL+"/ui/folders").expect(http.StatusOK, "Brand"),
			v.get(l.URL+"/ui/folders?id="+secret).expect(http.StatusNotFound),
			v.get(l.URL+"/ui/folders?q=ecre").expect(http.StatusOK, "No folder matches"),
			v.get(l.URL+"/ui/history?id="+secret).expect(http.StatusOK, "No change matches"),
			v.post(inside, v.get(inside).form("decision", "approve")).expect(http.StatusOK, "Approved by reviewer"))
		for _, page := range pages {
			if strings.Contains(page.html, "Secret") {
				t.Errorf("%s shows what is outside the subtree:\n%s", page.url, page.text())
			}
		}
		l.expectFolder("/Company/Brand/Marks", true)
	})
}

func TestEveryEffectIsReachableOnSmallPages(t *testing.T) {
	// Escaping makes each of these names five times as long.
	wide := func(i int) string { return fmt.Sprintf("/Wide/n%dn%s", i, strings.Repeat("&", 240)) }
	var paths []string
	for i := range 400 {
		paths = append(paths, wide(i), fmt.Sprintf("/Deep/a%d/b%d/n%dn", i%3, i%25, 400+i))
	}
	l := newLibrary(t, server.Config{}, paths...)
	proposal := l.propose("", move("/Wide/{n}", "/Wide/{n}!"), remove("/Deep"))
	v, leaves := l.signIn(l.admin.Token), regexp.MustCompile(`n\d+n`)
	for start, want := range map[string]int{proposal: 800, l.URL + "/ui/folders?id=" + l.idOf("/Wide"): 400} {
		seen := map[string]bool{}
		for _, page := range v.crawl(start, start) {
			if page.expect(http.StatusOK); len(page.html) > 180_000 {
				t.Errorf("%s has %d bytes", page.url, len(page.html))
			}
			for _, name := range leaves.FindAllString(page.text(), -1) {
				seen[name] = true
			}
		}
		if len(seen) != want {
			t.Errorf("the links from %s reach %d folders, want %d", start, len(seen), want)
		}
	}
}

func TestEveryAccessGroupIsReachable(t *testing.T) {
	l := newLibrary(t, server.Config{}, "/Private/Pay", "/Public")
	for _, role := range numbered("team %d.", 110) {
		l.grantToRole(role, "/Public", folderv1.Action_ACTION_READ)
	}
	proposal, v := l.propose("", move("/Private/Pay", "/Public/")), l.signIn(l.admin.Token)
	first := v.get(proposal).expect(http.StatusOK, "Show 10 more who gain or lose")
	texts := []string{first.text()}
	for _, page := range v.crawl(proposal, proposal+"?access=")[1:] {
		texts = append(texts, page.text())
	}
	text := strings.Join(texts, " ")
	for _, role := range numbered("team %d.", 110) {
		if got := strings.Count(text, role+" gains the right to see Private › Pay"); got != 1 {
			t.Errorf("%q is listed %d times", role, got)
		}
	}
}

func TestEmptyAndErrorPagesSayWhatToDo(t *testing.T) {
	l := newLibrary(t, server.Config{})
	admin, outsider := l.signIn(l.admin.Token), l.signIn(l.User(t, "default", "outsider").Token)
	admin.get(l.URL+"/ui/folders").expect(http.StatusOK, "no folders yet", "folderd import")
	outsider.get(l.URL).expect(http.StatusOK, "ask an admin for the rights")
	outsider.get(l.URL+"/ui/folders").expect(http.StatusOK, "Ask an admin")
	outsider.get(l.URL+"/ui/history").expect(http.StatusOK, "no changes to show", "ask an admin")

	proposal := l.propose("", create("/New"))
	for _, c := range []struct {
		address string
		status  int
		advice  string
	}{
		{l.URL + "/ui/nothing/here", http.StatusNotFound, "copied whole"},
		{l.URL + "/ui/static/none.css", http.StatusNotFound, "copied whole"},
		{proposal[:len(proposal)-3], http.StatusNotFound, "copied whole"},
		{proposal + "?page=%FFx", http.StatusBadRequest, "Start from the beginning"},
		{l.URL + "/ui/folders?page=x", http.StatusBadRequest, "Start from the beginning"},
		{l.URL + "/ui/folders?id=x", http.StatusNotFound, "copied whole"},
		{l.URL + "/ui/folders?id=" + l.admin.TokenID, http.StatusNotFound, "Search for its name"},
		{l.URL + "/ui/folders?q=%21%21", http.StatusOK, "Try fewer words"},
		{l.URL + "/ui/history?folder=/Missing", http.StatusBadRequest, "Missing"},
		{l.URL + "/ui/history?from=yesterday", http.StatusBadRequest, "Write it like"},
	} {
		admin.get(c.address).expect(c.status, c.advice)
	}
	admin.post(proposal, url.Values{"decision": {"reject"}, "comment": {strings.Repeat("x", 140_000)}}).expect(http.StatusBadRequest, "shorten")
	admin.post(proposal, url.Values{"decision": {"approve"}, "confirm": {"old"}}).expect(http.StatusConflict, "out of date")
	form := admin.get(proposal).form("decision", "approve")
	newVisitor(t).post(proposal, form).expect(http.StatusUnauthorized, "Sign in")
	l.expectFolder("/New", false)
	admin.post(proposal, url.Values{"decision": {"reject"}}).expect(http.StatusOK, "Rejected")
	admin.post(proposal, form).expect(http.StatusConflict, "closed already")
	admin.get(l.URL+"/ui/folders?proposal="+path.Base(proposal)).expect(http.StatusOK, "Rejected")

	lapsed := l.propose("", create("/Other"))
	_, err := l.admin.RevokeToken(t.Context(), &folderv1.RevokeTokenRequest{Id: l.agent.TokenID})
	check(t, err)
	admin.get(lapsed).expect(http.StatusOK, "Lapsed", "propose it again")
}

func TestAnUndoRunsOnceAndOnlyAfterItsPreview(t *testing.T) {
	l := newLibrary(t, server.Config{})
	undo := l.URL + "/ui/changes/" + l.apply(l.admin, create("/New")) + "/undo"
	v := l.signIn(l.admin.Token)
	form := v.get(undo).form()
	v.post(undo, nil).expect(http.StatusBadRequest, "must follow its preview")
	l.expectFolder("/New", true)
	first, second := v.post(undo, form).expect(http.StatusOK, "took back"), v.post(undo, form).expect(http.StatusOK, "took back")
	if first.url.String() != second.url.String() {
		t.Errorf("a second click led to %s, and the first to %s", second.url, first.url)
	}
	l.expectFolder("/New", false)
}
