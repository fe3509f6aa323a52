package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

func sample(name string) string {
	return filepath.Join("internal", "treefile", "testdata", name)
}

func id(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

func numberedPaths(n int) string {
	var paths strings.Builder
	for i := range n {
		fmt.Fprintf(&paths, "/n/%d\n", i)
	}
	return paths.String()
}

type stored struct {
	ID, Name, Parent, Description string
	Tags                          []string `json:",omitempty"`
}

// byID reads a JSON export, whoever made it.
func byID(t *testing.T, export string) (folders []stored) {
	t.Helper()
	if err := json.Unmarshal([]byte(export), &folders); err != nil {
		t.Fatal(err)
	}
	for i := range folders {
		folders[i].Tags = append([]string(nil), folders[i].Tags...)
	}
	slices.SortFunc(folders, func(a, b stored) int { return strings.Compare(a.ID, b.ID) })
	return folders
}

func sameFolders(t *testing.T, got, want string) {
	t.Helper()
	if !reflect.DeepEqual(byID(t, got), byID(t, want)) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestDirectusExportsKeepTheirIDs(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		for _, name := range []string{"directus-export.json", "directus-export.csv", "directus-export-bom.csv"} {
			sh := shell{T: t, suffix: []string{"--database", database, "--tenant", strings.ReplaceAll(name, ".", "-")}}
			contains(t, sh.ok("import", sample(name)), "Read 26 rows: 26 created.")
			equal(t, sh.piping(readFile(t, sample(name))).ok("import"), "Read 26 rows: nothing changed, 26 already there. The file's tree has 6 folders at the top and is 4 levels deep.\n")
			sameFolders(t, sh.ok("export"), readFile(t, sample("directus-export.json")))
			contains(t, sh.ok("import", sample("directus-rest-page.json")), "10 already there")
		}
	})
}

func TestOnePageOfDirectus(t *testing.T) {
	sh, page := onDatabase(t, testdb.SQLite(t)), sample("directus-rest-page.json")
	contains(t, sh.fails("import", page), "one page, with 10 of 26", page+":1: ", id(9), "into a tree that has the parents", "--repair")
	equal(t, sh.ok("tree"), "")
	contains(t, sh.ok("import", page, "--repair"), page+":1: mended: ", "10 created, 2 mends")

	// The whole list, later, puts the two orphans back.
	contains(t, sh.fails("import", sample("directus-export.json")), "update")
	contains(t, sh.ok("import", sample("directus-export.json"), "--update"), "16 created, 2 moved")
	sameFolders(t, sh.ok("export"), readFile(t, sample("directus-export.json")))
	contains(t, sh.piping("id,name\n"+id(2)+",Campaigns\n").ok("import", "--update"), "nothing changed")
}

func TestExportsComeBack(t *testing.T) {
	var folders []stored
	for i, text := range []string{"Top", "=1+1", "'=1+1", "'tis", "-5", `a/b\c`, " padded ", `"quoted", too`, "null", "#1", "\u202eevil"} {
		folders = append(folders, stored{ID: id(i + 1), Name: text, Description: text + "\r\nsecond\nthird", Tags: []string{text, "b,c"}})
		if i > 0 {
			folders[i].Parent = id((i + 1) / 2)
		}
	}
	slices.Reverse(folders) // children first
	original, _ := json.Marshal(folders)
	testdb.Each(t, func(t *testing.T, database string) {
		in := func(tenant string) shell {
			return shell{T: t, suffix: []string{"--database", database, "--tenant", tenant}}
		}
		in("source").piping(string(original)).ok("import")
		for _, format := range []string{"json", "csv"} {
			file := filepath.Join(t.TempDir(), "tree."+format)
			in("source").ok("export", "--output", file)
			equal(t, readFile(t, file), in("source").ok("export", "--format", format))
			in(format).ok("import", file)
			sameFolders(t, in(format).ok("export"), string(original))
		}
		paths := in("source").ok("export", "--format", "paths")
		in("paths").piping(paths).ok("import")
		equal(t, sortedLines(in("paths").ok("export", "--format", "paths")), sortedLines(paths))
	})
}

func TestAnExportOfPathsSaysWhatItCannotKeepApart(t *testing.T) {
	s := onDatabase(t, testdb.SQLite(t))
	s.piping("id,name,parent\n1,A,\n2,A,\n3,B,1\n").ok("import")
	contains(t, s.run("export", "--format", "paths").err, "would make 2 of these 3")
	equal(t, s.run("export").err, "")
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func TestExportOfARootStandsAlone(t *testing.T) {
	source := onDatabase(t, testdb.SQLite(t))
	source.ok("import", sample("directus-export.json"))
	for _, format := range []string{"json", "csv", "paths"} {
		copied := onDatabase(t, testdb.SQLite(t))
		copied.piping(source.ok("export", "--root", "/Marketing/Campaigns", "--format", format)).ok("import")
		equal(t, copied.ok("tree"), "/Campaigns\n└── 2025\n    ├── Q1\n    └── Q2\n")
	}
	earlier := writeFile(t, "tree.json", "an earlier export")
	contains(t, source.fails("export", "--root", "/Nowhere", "--output", earlier), "NOT_FOUND")
	equal(t, readFile(t, earlier), "an earlier export")
	contains(t, source.fails("export", "--output", source.suffix[1]), "is the database")
}

func TestAnExportKeepsAPrivateFilePrivate(t *testing.T) {
	sh, private := onDatabase(t, testdb.SQLite(t)), writeFile(t, "tree.json", "an earlier export")
	sh.piping("/Salaries\n").ok("import")
	sh.ok("export", "--output", private)
	contains(t, readFile(t, private), "Salaries")
	if info, _ := os.Stat(private); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v, want 0600", info.Mode())
	}
}

func TestUpdateChangesOnlyWhatAnExportKnew(t *testing.T) {
	const tree = `[{"path":"/A/B","description":"secret","tags":["red"],"metadata":{"rank":"1"}},{"path":"/A/B/C"},{"path":"/D"}]`
	testdb.Each(t, func(t *testing.T, database string) {
		db := onDatabase(t, database)
		db.piping(tree).ok("import")
		db.ok("grant", "add", "--user", "ana", "--actions", "read", "--folder", "/")
		db.ok("grant", "add", "--user", "bo", "--actions", "read", "--folder", "/A/B")
		for _, field := range []string{"description", "tags", "metadata"} {
			db.ok("hide", "add", "--user", "ana", "--field", field)
		}
		url, _, _ := db.start("serve")
		ana, bo := overURL(t, url, db.token("--user", "ana")), overURL(t, url, db.token("--user", "bo"))
		for _, format := range []string{"json", "csv"} {
			subtree := db.ok("export", "--format", format, "--root", "/A/B")
			for _, export := range []string{subtree, ana.ok("export", "--format", format), bo.ok("export", "--format", format)} {
				contains(t, db.piping(export).ok("import", "--update", "--dry-run"), "nothing changed")
				contains(t, db.piping(export).ok("import"), "nothing changed")
			}
			renamed := db.piping(strings.Replace(subtree, "B", "E", 1))
			contains(t, renamed.ok("import", "--update", "--dry-run"), "/A/B -> /A/E")
			contains(t, renamed.ok("import", "--update", "--dry-run", "--under", "/D"), "/A/B -> /D/E")
			contains(t, renamed.ok("import", "--update", "--dry-run", "--under", "/"), "/A/B -> /E")
		}
	})
}

func TestUpdateLosesNothingToASavedReply(t *testing.T) {
	tree := fmt.Sprintf(`[{"id":%q,"name":"M"},{"id":%q,"name":"A","parent":%[1]q,"metadata":{"j":"w","k":"v"}}]`, id(1), id(2))
	oneKey := fmt.Sprintf(`[{"id":%q,"name":"A","description":"","tags":[],"metadata":{"k":"v"}}]`, id(2))
	noParent := fmt.Sprintf(`[{"id":%q,"name":"A","parent":null,"description":"","tags":[],"metadata":{"j":"w","k":"v"}}]`, id(2))
	testdb.Each(t, func(t *testing.T, database string) {
		db := onDatabase(t, database)
		db.piping(tree).ok("import")
		original := db.ok("export")
		for _, reply := range []string{`{"raw":%s}`, `{"data":%s}`} {
			sh := db.piping(fmt.Sprintf(reply, oneKey))
			contains(t, sh.ok("import", "--update"), "nothing changed")
			contains(t, sh.ok("import", "--update", "--dry-run", "--column", "metadata=metadata"), "1 updated")

			sh = db.piping(fmt.Sprintf(reply, noParent))
			contains(t, sh.fails("import"), "would move to the top", "--update --under /", "1 problem")
			contains(t, sh.fails("import", "--update"), "would move to the top")
			contains(t, sh.ok("import", "--update", "--dry-run", "--under", "/"), "/M/A -> /A")
		}
		// An export that a program has edited is a bare list, in any layout.
		contains(t, db.piping(oneKey).ok("import", "--update", "--dry-run"), "1 updated")
		contains(t, db.piping(noParent).ok("import", "--update", "--dry-run"), "/M/A -> /A")
		db.piping(oneKey).ok("import", "--update", "--column", "metadata=")
		db.piping(strings.Replace(noParent, `"parent":null,`, "", 1)).ok("import", "--update")
		equal(t, db.ok("export"), original)

		// What a reply does show can be edited.
		db.piping(`{"raw":`+strings.Replace(oneKey, `"v"`, `"new"`, 1)+`}`).ok("import", "--update")
		contains(t, db.ok("export"), `{"j":"w","k":"new"}`)

		// A file that has the folder's parent could see it, but a query's "deep" may have left it out.
		atTop := strings.Replace(tree, `"parent":"`+id(1)+`"`, `"parent":null`, 1)
		contains(t, db.piping(`{"data":`+atTop+`}`).fails("import", "--update"), "to the top")
		contains(t, db.piping(`{"data":{"folders":`+atTop+`}}`).fails("import", "--update"), "to the top")
		swap := fmt.Sprintf(`[{"id":%q,"name":"A","parent":null},{"id":%q,"name":"M","parent":%[1]q}]`, id(2), id(1))
		contains(t, db.piping(swap).ok("import", "--update"), "2 moved")

		// An export brings a folder back to the top, even from one that is newer than the export.
		db.piping(swap).ok("import", "--update", "--under", "/New")
		db.piping(fmt.Sprintf("id,name\n%s,M\n", id(1))).ok("import", "--update", "--under", "/New")
		db.piping(original).ok("import", "--update")
		equal(t, sortedLines(db.ok("export", "--format", "paths")), "/M\n/M/A\n/New\n")
	})
}

func TestAnExportOfARootsPathsSaysHowItGoesBack(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	db.piping("/My files/A/B\n").ok("import")
	export := db.run("export", "--root", "/My files/A", "--format", "paths")
	contains(t, export.err, "--under '/My files'")
	contains(t, db.piping(export.out).ok("import", "--update", "--under", "/My files"), "nothing changed")
	equal(t, db.run("export", "--root", "/My files", "--format", "paths").err, "")
	equal(t, db.run("export", "--root", "/My files/A").err, "")
}

func TestExportedFoldersMayBeNamedLikeFiles(t *testing.T) {
	source := onDatabase(t, testdb.SQLite(t))
	directus := fmt.Sprintf(`[{"id":%q,"name":"node.js","parent":null},{"id":%q,"name":"scans.pdf","parent":%[1]q}]`, id(1), id(2))
	source.piping(directus).ok("import")
	for _, format := range []string{"json", "csv", "paths"} {
		copied := onDatabase(t, testdb.SQLite(t))
		copied.piping(source.ok("export", "--format", format)).ok("import")
		equal(t, copied.ok("tree"), "/node.js\n└── scans.pdf\n")
	}
}

func TestParentsThatAreNotFoundShowTheColumns(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t)).piping("Unique ID,Parent,Name\n1,,Shop\n2,1,Lamps\n3,1,Rugs\n")
	refusal := sh.fails("import")
	contains(t, refusal, `"Unique ID"  not used        such as "1"`, "--column FIELD=TITLE")
	lacks(t, refusal, "--repair")
	contains(t, sh.ok("import", "--column", "id=Unique ID"), "3 created", "2 levels deep")
}

func TestFaultyTreeIsRefusedOrRepaired(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	file := writeFile(t, "tree.csv", fmt.Sprintf("id,name,parent\n%s,Fine,\n%[2]s,Loop,%[2]s\n%s,,\n%s,Orphan,%s\n", id(1), id(2), id(3), id(4), id(9)))
	refusal := sh.fails("import", file)
	contains(t, refusal, file+":3: ", file+":4: ", file+":5: ")
	lacks(t, refusal, file+":2: ", "the first is", "--repair") // most of its rows would need that
	contains(t, refusal, "3 problems, so nothing was stored\n")
	var detail struct{ Problems []struct{ Line string } }
	if r := sh.run("import", file, "--json"); r.status != exitFailure || json.Unmarshal([]byte(r.out), &detail) != nil || len(detail.Problems) != 3 {
		t.Errorf("with --json: %+v, want the three problems", r)
	}
	equal(t, sh.ok("tree"), "")
	contains(t, sh.ok("import", file, "--repair"), file+":3: mended: ", file+":4: mended: ", file+":5: mended: ", "4 created, 3 mends")
}

func TestLateProblemDiscardsWhatWasSent(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	url, _, _ := db.start("serve")
	for _, sh := range []shell{db, overURL(t, url, db.token("--user", "ana", "--admin"))} {
		contains(t, sh.piping(numberedPaths(25_000)+"/a//b\n").fails("import"), "stdin:25001: ", "nothing was stored")
		// A write waits for any that is still under way.
		contains(t, sh.piping("/n\n").ok("import", "--dry-run"), "1 created")
	}
	contains(t, overURL(t, url, "wrong").piping(numberedPaths(100_000)).fails("import"), "UNAUTHENTICATED")
	equal(t, db.ok("tree"), "")
}

func TestFileLargerThanOneRequest(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	url, _, _ := db.start("serve")
	sh := overURL(t, url, db.token("--user", "ana", "--admin"))
	file := "path,description\n" + strings.ReplaceAll(numberedPaths(300), "\n", ","+strings.Repeat("📷", 4096)+"\n")
	contains(t, sh.piping(file).ok("import", "--dry-run"), "301 created")
}

func TestDryRunConfirmAndUndo(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	db.ok("migrate")
	sh, flags := db.piping("# Title\nA > B\nA > C\n"), []string{"import", "--separator", " > ", "--under", "/Shop"}
	preview := sh.ok(append(flags, "--dry-run")...)
	contains(t, preview, "nothing stored", "4 created", "+ /Shop/A/B")
	equal(t, db.ok("tree"), "")
	flags = append(flags, "--request-id", "once", "--confirm", regexp.MustCompile(`--confirm (\S+)`).FindStringSubmatch(preview)[1])
	contains(t, db.piping("A > D\n").fails(flags...), "CONFLICT")
	change := uuidPattern.FindString(sh.ok(flags...))
	contains(t, sh.ok(flags...), "earlier call", change)

	contains(t, db.ok("undo", change, "--dry-run"), "4 deleted", "- /Shop/A/C")
	equal(t, db.ok("tree"), "/Shop\n└── A\n    ├── B\n    └── C\n")
	undone := db.ok("undo", change)
	equal(t, db.ok("tree"), "")
	db.ok("undo", uuidPattern.FindAllString(undone, -1)[1])
	contains(t, db.ok("tree"), "/Shop")
}

func TestUniqueNames(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	contains(t, sh.fails("import", sample("directus-export.csv"), "--unique-names"), "keeps names unique")
	equal(t, sh.ok("tree"), "")
}
