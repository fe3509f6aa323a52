package directussync

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhichFoldersAPermissionGoesBy(t *testing.T) {
	const x, y = "aaaaaaaa-0000-4000-8000-000000000000", "bbbbbbbb-0000-4000-8000-000000000000"
	images := relation{Collection: "articles", Field: "image", Related: "directus_files"}
	images.Meta.OneField = "articles"
	links := newSchema([]relation{images, {Collection: "teams", Field: "home", Related: folderCollection}})
	for _, c := range []struct{ collection, filter, want string }{
		{"directus_files", `null`, ""},
		{"directus_files", `{"uploaded_by": {"_eq": "X"}}`, ""},
		{"articles", `{"folder": {"_eq": "drafts"}}`, ""},
		{"directus_files", `{"folder": {"_eq": "X"}}`, "X+0"},
		{"directus_files", `{"folder": "X"}`, "X+0"},
		{"directus_files", `{"_and": [{"folder": {"id": {"_in": "X,Y"}}}]}`, "X+0 Y+0"},
		{"directus_files", `{"_or": [{"folder": {"_in": ["X"]}}, {"folder": {"parent": {"parent": {"_eq": "Y"}}}}]}`,
			"X+0 Y+2"},
		{"directus_files", `{"folder": {"_nin": ["X"]}}`, "/+0 X+0"},
		{"directus_files", `{"folder": {"_nnull": true}}`, "/+0"},
		{"directus_files", `{"folder": {"name": {"_eq": "Public"}}}`, "/+0"},
		{"directus_files", `{"folder": {"_eq": "$CURRENT_USER.home"}}`, "/+0"},
		{"directus_files", `{"folder": {"$FOLLOW(teams,home)": {"_some": {"id": {"_eq": 1}}}}}`, "/+0"},
		{"directus_folders", `{"parent": {"_eq": "X"}}`, "X+1"},
		{"articles", `{"image": {"folder": {"parent": {"_eq": "X"}}}}`, "X+1"},
		{"directus_files", `{"articles": {"_some": {"image": {"folder": {"_eq": "X"}}}}}`, "X+0"},
		{"pages", `{"item:teams": {"home": {"parent": {"_eq": "X"}}}}`, "X+1"},
	} {
		var filter any
		if err := json.Unmarshal([]byte(strings.NewReplacer("X", x, "Y", y).Replace(c.filter)), &filter); err != nil {
			t.Fatal(err)
		}
		var found []string
		for _, h := range links.accessHolds(object{"collection": c.collection, "permissions": filter},
			"permissions.1") {
			found = append(found, fmt.Sprint(strings.NewReplacer(x, "X", y, "Y").Replace(h.Folder), "+", h.Levels))
		}
		if slices.Sort(found); strings.Join(found, " ") != c.want {
			t.Errorf("%s on %s: got %q, want %q", c.filter, c.collection, found, c.want)
		}
	}
}
