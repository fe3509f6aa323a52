package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

func TestEachShapeComesInOnce(t *testing.T) {
	database := testdb.SQLite(t)
	for i, test := range []struct {
		file  string
		flags []string
	}{
		{"1 - Shop\n2 - Shop > Lamps\n3 - Shop > Rugs, red\n", []string{"--separator", " > ", "--strip", `\d{1,3} - `}},
		{"Category,Code\nShop > Lamps,C1\n\"Shop > Rugs, red\",C2\n", []string{"--separator", " > ", "--column", "path=Category", "--column", "metadata.code=Code"}},
		{"cat1;cat2\nShop;Lamps\nShop;Rugs, red\n", []string{"--levels", "cat1,cat2"}},
		{"2,Lamps,1\n1,Shop,\n3,\"Rugs, red\",1\n", []string{"--column", "id=1", "--column", "name=2", "--column", "parent=3"}},
		{"name,parent\nLamps,Shop\nShop,\n\"Rugs, red\",Shop\n", nil},
		{`[{"Path":"Shop/Lamps","IsDir":true},{"Path":"Shop/a.txt","IsDir":false},{"Path":"Shop/Rugs, red","IsDir":true}]`, []string{"--where", "IsDir=true"}},
		{`{"folders":[{"id":"` + id(1) + `","name":"Shop/Lamps"},{"id":"b","name":"Shop/Rugs, red"}]}`, []string{"--column", "path=name"}},
		{`{"title":"Shop","children":[{"title":"Lamps"},{"title":"Rugs, red"}]}`, []string{"--column", "name=title"}},
		{`{"name":"Shop","children":[{"id":2,"name":"Lamps"},{"id":3,"name":"Rugs, red"}],"id":1}`, nil},
	} {
		sh := shell{T: t, suffix: []string{"--database", database, "--tenant", fmt.Sprint("shape", i)}}
		command := append([]string{"import"}, test.flags...)
		contains(t, sh.piping(test.file).ok(command...), "3 created", "1 folder at the top and is 2 levels deep")
		equal(t, sh.ok("tree"), "/Shop\n├── Lamps\n└── Rugs, red\n")
		contains(t, sh.piping(test.file).ok(command...), "nothing changed, 3 already there")
		contains(t, sh.piping(test.file).ok(append(command, "--update")...), "nothing changed")
	}
}

func TestMetadataComesBack(t *testing.T) {
	const metadata = `"metadata":{"=key":"=1+1","note":"a\r\n\"b\", c"}`
	source := onDatabase(t, testdb.SQLite(t))
	source.piping(`[{"name":"a","parent":null,` + metadata + `}]`).ok("import")
	original := source.ok("export")
	contains(t, original, metadata)
	for _, format := range []string{"json", "csv"} {
		export, copied := source.ok("export", "--format", format), onDatabase(t, testdb.SQLite(t))
		copied.piping(export).ok("import")
		equal(t, copied.ok("export"), original)

		// The export says which keys a folder has, so it takes away one that was added since.
		copied.piping("path,metadata.rank\n/a,1\n").ok("import", "--update")
		equal(t, copied.ok("export"), strings.Replace(original, `c"}`, `c","rank":"1"}`, 1))
		copied.piping(export).ok("import", "--update")
		equal(t, copied.ok("export"), original)
	}
}
