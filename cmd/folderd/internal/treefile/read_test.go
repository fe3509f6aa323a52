package treefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func read(t testing.TB, text string, options Options) ([]*folderv1.ImportEntry, *Report) {
	t.Helper()
	var entries []*folderv1.ImportEntry
	report, err := Read(strings.NewReader(text), options, func(entry *folderv1.ImportEntry) error {
		entries = append(entries, entry)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return entries, report
}

// brief writes an entry as its path, or as id|name|parent, followed by what else it has.
func brief(entries []*folderv1.ImportEntry) (lines []string) {
	for _, e := range entries {
		line := e.GetPath()
		if line == "" {
			line = e.GetId() + "|" + e.GetName() + "|" + e.GetParent()
		}
		if e.GetDescription() != "" {
			line += fmt.Sprintf(" %q", e.GetDescription())
		}
		if len(e.GetTags().GetValues()) > 0 {
			line += fmt.Sprintf(" %q", e.GetTags().GetValues())
		}
		lines = append(lines, line)
	}
	return lines
}

func remarks(all []*folderv1.Remark) (text string) {
	for _, remark := range all {
		text += fmt.Sprintf("%d: %s\n", remark.GetLine(), remark.GetMessage())
	}
	return text
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestDirectusSamples(t *testing.T) {
	var rows []struct{ ID, Name, Parent string }
	if err := json.Unmarshal([]byte(fixture(t, "directus-export.json")), &rows); err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, row := range rows {
		all = append(all, row.ID+"|"+row.Name+"|"+row.Parent)
	}
	for name, want := range map[string][]string{
		"directus-export.json": all, "directus-export.csv": all, "directus-export-bom.csv": all, "directus-rest-page.json": all[10:20],
	} {
		for _, format := range []Format{"", FormatOf(name)} {
			entries, report := read(t, fixture(t, name), Options{Format: format})
			if got := brief(entries); !slices.Equal(got, want) || len(report.Problems) > 0 || report.Partial != (len(want) < 26) {
				t.Errorf("%s as %q: got %q with %+v, want %q", name, format, got, report, want)
			}
		}
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,name,parent\n1,Café,\n2,\"Smith, John\",1\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":           clean,
		"byte order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline": strings.TrimSpace(clean),
		"semicolons":      "sep=;\nid;name;parent\n1;Café;\n2;Smith, John;1\n",
		"tabs":            "id\tparent\tname\n1\t\tCafé\n2\t1\tSmith, John\n",
		"other titles":    "Parent ID,NAME,Folder_Id\nNULL,Café,1\n1,\"Smith, John\",2\n",
		"title above":     "Our \"folders,,\nName,Ana\n\n" + clean,
		"empty rows":      "id,name,parent\n\n1,Café,\n,,\n  \n2,\"Smith, John\",1\n\n",
		"empty columns":   ",id,name,parent,\n,1,Café,,\n,2,\"Smith, John\",1,\n",
		"short rows":      "id,name,parent\n1,Café\n2,\"Smith, John\",1\n",
		"spaced":          "id, name, parent\n1, Café, \n2, \"Smith, John\", 1\n",
		"aligned":         "id ; name        ; parent\n1  ; Café        ;\n2  ; Smith, John ; 1\n",
		"two pages":       "id,name,parent\n1,Café,\nid,name,parent\n# page 2\n2,\"Smith, John\",1\n",
		"joined files":    "\ufeffid,name,parent\n1,Café,\n\ufeffID,Name,Parent\n2,\"Smith, John\",1\n",
		"Markdown":        "| id | name | parent |\n|:--|---|--:|\n| 1 | Café | |\n| 2 | Smith, John | 1 |\n",
		"psql":            " id |    name     | parent \n----+-------------+--------\n 1  | Café        | \n 2  | Smith, John | 1\n(2 rows)\n",
		"no children":     `[{"id":"1","name":"Café","children":1},{"id":"2","name":"Smith, John","parent":"1","children":[ ]}]`,
		"stale path":      "id,name,parent,path\n1,Café,,/Old\n2,\"Smith, John\",1,/Old/x\n",
		"JSON":            `[{"id":"1","name":"Caf\u00e9","parent":null},{"ID":2,"Name":"Smith, John","parent":{"id":"1"}}]`,
		"JSON lines":      `{"id":"1","name":"Café"}` + "\n" + `{"id":"2","name":"Smith, John","parent":"1"}`,
		"JSON pages":      `{"meta":{"total_count":2},"data":[{"id":"1","name":"Café"}]} {"data":{"folders":[{"id":"2","name":"Smith, John","parent":"1"}]}}`,
	} {
		entries, report := read(t, text, Options{})
		if got, want := brief(entries), []string{"1|Café|", "2|Smith, John|1"}; !slices.Equal(got, want) || len(report.Problems) > 0 || report.Partial {
			t.Errorf("%s: got %q, want %q\n%s", name, got, want, remarks(report.Problems))
		}
	}
}

func TestEntries(t *testing.T) {
	for _, test := range []struct {
		name, text, separator string
		want                  []string
	}{
		{"find", ".\n./a\n./a/back\\slash\n./a/end \n./#x\n", "", []string{"/a", `/a/back\\slash`, "/a/end ", "/#x"}},
		{"padded find", ".  \n./a  \n./a/b  \n", "", []string{"/a", "/a/b"}},
		{"folder paths", "/\n/a\\/b/c\\\\d  \n/end /\n/./..\n", "", []string{`/a\/b/c\\d`, "/end ", "/./.."}},
		{"typed", "# Title\n\na\na / b/\n# more\n#general\nname\n", "", []string{"/a", "/a/b", "/#general", "/name"}},
		{"banners", "####\n## Title\n#\ta\nb\n", "", []string{"/b"}},
		{"a hash above whole paths", "#Title\n/a\n", "", []string{"/a"}},
		{"names that start as comments do", "./# a\n./b\n", "", []string{"/# a", "/b"}},
		{"such names with arrows", ". > # a\n. > b\n", " > ", []string{"/# a", "/b"}},
		{"arrows", "# Title\nA, B\nA,\u00a0B > C/D \nA, B\u00a0>\u00a0E>F\n", " > ", []string{"/A, B", `/A, B/C\/D`, "/A, B/E>F"}},
		{"Windows", "C:\\Users\\Ana\\\r\n.\\Docs\\\r\n\\Top\\\r\n", `\`, []string{"/C:/Users/Ana", "/Docs", "/Top"}},
		{"told to use slashes", "a > b/c\n/d\n", "/", []string{"/a > b/c", "/d"}},
		{"commas in every name", "/Smith, John\n/Smith, John/2026\n", "", []string{"/Smith, John", "/Smith, John/2026"}},
		{"brackets are not JSON", "[old]/a\n{x}\n", "", []string{"/[old]/a", "/{x}"}},
		{"a folder called path", "/path\n/path/name\n", "", []string{"/path", "/path/name"}},
		{"path column", "Tags,Path,Description\n\"red, blue\",a > b,\"two\nlines\"\n\"[\"\"x,y\"\"]\",c,\n", ">", []string{`/a/b "two\nlines" ["red" "blue"]`, `/c ["x,y"]`}},
		{"path and name", "name,path\nb,/a/b\n", "", []string{"/a/b"}},
		{"JSON paths", `["/a", "/a/b"]`, "", []string{"/a", "/a/b"}},
		{"apostrophes of others stay", "id,name,parent\n1,'=1+1,\n2,=1+1,\n3,''x,\n", "", []string{"1|'=1+1|", "2|=1+1|", "3|''x|"}},
		{"a spreadsheet took the apostrophes", "name,parent,escaped\n=1+1,,name\n'tis,,name\n", "", []string{"|=1+1|", "|'tis|"}},
		{"padded header over exact cells", "id , name , parent\n1,end ,\n", "", []string{"1|end |"}},
		{"blank names are for the service", `[{"id":"1","name":null,"parent":null}]`, "", []string{"1||"}},
		{"the separator is no delimiter", "Customer\nCustomer|Name\nCustomer|Name|ID\nOrders|Open", "|", []string{"/Customer", "/Customer/Name", "/Customer/Name/ID", "/Orders/Open"}},
		{"tabs", "a\tb\na\tname\tid\n", "\t", []string{"/a/b", "/a/name/id"}},
		{"commas", "a,b\na,c\n", ",", []string{"/a/b", "/a/c"}},
		{"UNC", `\\srv\share\a`, `\`, []string{"/srv/share/a"}},
		{"joined lists", "\ufeffa\n\ufeffb\n", "", []string{"/a", "/b"}},
		{"one column twice", "path\nA/B\npath\nA/C", "", []string{"/A/B", "/A/C"}},
		{"PowerShell", "\r\nPath\r\n----\r\nC:\\a\r\n", `\`, []string{"/C:/a"}},
		{"one column of psql", " name \n------\n a\n(1 row)\n", "", []string{"|a|"}},
		{"PostgreSQL's tags", "path,tags\n/a,\"{red,blue}\"\n/b,{}\n", "", []string{`/a ["red" "blue"]`, "/b"}},
		{"a top name with a slash", "id,name,parent,path\n1,a/b,,/a\\/b\n2,c/d,,c/d\n", "", []string{"1|a/b|", "2|c/d|"}},
		{"a row for the top", "name,path\n,/\na,/a\n", "", []string{"/a"}},
		{"commas below the top", "/a\n/a/b,c\n/a/b,c/d\n", "", []string{"/a", "/a/b,c", "/a/b,c/d"}},
		{"empty list", "[]", "", nil},
	} {
		entries, report := read(t, test.text, Options{Separator: test.separator})
		if got := brief(entries); !slices.Equal(got, test.want) || len(report.Problems) > 0 {
			t.Errorf("%s: got %q, want %q\n%s", test.name, got, test.want, remarks(report.Problems))
		}
	}
}

func TestLines(t *testing.T) {
	for text, want := range map[string][]int64{
		"Title\n\npath,description\na,\"x\ny\"\n\nb,\n":                 {4, 7},
		"[\n {\n  \"name\": \"a\"\n }, {\"name\": \"b\"},\n\n\"/c\"\n]": {2, 4, 6},
		"{\"name\":\"a\"}\n\n{\"name\":\"b\"}":                          {1, 3},
		"# Title\r\n\r\na\r\nb":                                         {3, 4},
		"[" + strings.Repeat("\n", 9000) + `"/a"]`:                      {9001},
	} {
		entries, _ := read(t, text, Options{})
		var got []int64
		for _, entry := range entries {
			got = append(got, entry.GetLine())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%.60q: lines %v, want %v", text, got, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for _, test := range []struct {
		text   string
		format Format
		want   []string
	}{
		{" \n", "", []string{"0: there is nothing in it"}},
		{"name,parent\nok,\nCaf\xe9,\n", "", []string{"3: this is not UTF-8"}},
		{"PK\x03\x04\x00\x00", CSV, []string{"1: there is a NUL byte"}},
		{"```csv\npath\n/a\n```\n", "", []string{"1: this is a Markdown code fence"}},
		{"<!doctype html>\n<p>Sign in", "", []string{"1: this looks like HTML"}},
		{"a,b\nc,d\n", CSV, []string{"1: no column is known to hold"}},
		{"Ordner;Eltern\nLogos;Marketing\n", "", []string{`1: ";" cuts the lines into cells`}},
		{"Folder list\nFolder,Owner\nMarketing/A,ann\nMarketing/B,bob", "", []string{`1: "," cuts the lines into cells`}},
		{"FullName\n--------\na/b\n", "", []string{"2: this is a rule"}},
		{"id,name,parent\n1,a,\n3,Campai", "", []string{"3: the file stops in this row"}},
		{"src\nsrc/a\nName, Description\nsrc/b", "", []string{"3: this could be a table's header or one path"}},
		{"Name\nMarketing/A\nMarketing/B", CSV, []string{"2: the name column could hold names or whole paths"}},
		{"Name\nA\nA > B", "", []string{"3: the name column could hold names or whole paths"}},
		{"path,description\nSmith, John/Tax,", "", []string{"2: this row has 3 cells"}},
		{"A -> B\n", "", []string{`1: in "A -> B", ' -> ' could separate names`}},
		{"Name,Path\nMarketing,/\n", "", []string{`2: the path "/" does not end in the name "Marketing"`}},
		{"id,name,parent,path\n1,b,,/a/b\n", "", []string{`2: the parent is empty, but the path "/a/b"`}},
		{"path,tags\n/a,\"{\"\"x y\"\",z}\"\n", "", []string{"2: the tags"}},
		{`[{"name":"a","children":["b"]},{"name":"c","children":{"d":{}}}]`, "", []string{"1: the folders inside", "1: the folders inside"}},
		{"name,children\na,\nb,c\n", "", []string{`3: the folders inside "children"`}},
		{"00000000-0000-4000-8000-000000000001,Logos,\n", "", []string{"1: this looks like a row of a table"}},
		{"id,name,parent\n1,Smith, John,7\n2,5\" disks,\n3,\"open,\n4,d,\n", "", []string{"2: this row has 4 cells", "3: a quote", "4: a quote"}},
		{"name,parent\na,\n\"open" + strings.Repeat(",\nb", 200_000), "", []string{"3: a quote"}},
		{"name,parent\na,\n\"open" + strings.Repeat("b", maxRowBytes+headBytes), "", []string{"2: the row here or the next is longer"}},
		{strings.Repeat("/a\n", 30_000) + "/Caf\xe9\n", "", []string{"30001: this is not UTF-8"}},
		{"id,name,Name\n", "", []string{`1: the columns "name" and "Name" mean the same`}},
		{"name,Parent Name\nLogos,Marketing\n", "", []string{`1: every folder would go at the top, but "Parent Name"`}},
		{"name,path\nLogos,/Marketing\nx,\n", "", []string{`2: the path "/Marketing" does not end in the name "Logos"`, "3: the path is empty"}},
		{"path,tags\n/a,[red\n", "", []string{`2: the tags "[red" are not a list`}},
		{"path,size\n/a,1\nTotal,1\n", "", []string{`3: this does not start with "/"`}},
		{"A\nA > B\nA > C\n", "", []string{`2: in "A > B", ' > ' could separate names`}},
		{"A\\B\n", Paths, []string{`1: in "A\\B", '\' could separate names`}},
		{"My folders\n./a\n./b\n", "", []string{`1: this does not start with "/"`}},
		{"a\n  b\n└── c\n", "", []string{"2: this line is indented", "3: this line is indented"}},
		{"a//b\n../c\n", "", []string{`1: "a//b" has two separators`, `2: "../c" has ".."`}},
		{"[\n{\"name\":\"a\"},\n{\"name\":\n\nb}\n]", "", []string{"5: this is not valid JSON"}},
		{"[\n{\"name\":\"a\"}\n{\"name\":\"b\"}\n]", "", []string{"3: this is not valid JSON"}},
		{"[\n{\"name\":\"a\"},\n{\"name\":\"b\"}", "", []string{"3: the JSON stops before its end"}},
		{`{"data":[{"name":"a"}]`, "", []string{"1: the JSON stops before its end"}},
		{`{"errors":[{"message":"Token expired."}]}`, "", []string{`1: this is an error from the server that was asked for the folders: "Token expired."`}},
		{`{"data":null}`, "", []string{"1: a list of folders should be here"}},
		{"[{\"id\":\"1\"},\n7,\n{\"name\":[\"a\"]}]", "", []string{"1: this folder has neither", "2: this folder has neither", `3: "name" must be a text`}},
		{`[{"name":"a","Name":"b"}]`, "", []string{`1: "name" disagrees`}},
		{`[{"name":"a","parent":{"name":"b"}}]`, "", []string{`1: "parent" must be a text`}},
		{`[{"name":"a","nodes":[{"name":"b"}]}]`, "", []string{`1: any folders inside "nodes" would be lost`}},
	} {
		_, report := read(t, test.text, Options{Format: test.format})
		got := slices.Collect(strings.Lines(remarks(report.Problems)))
		if !slices.EqualFunc(got, test.want, strings.HasPrefix) {
			t.Errorf("%.80q: got %q, want %q", test.text, got, test.want)
		}
	}
}

func TestProblemsThatOptionsMake(t *testing.T) {
	for _, test := range []struct {
		text    string
		options Options
		want    string
	}{
		{"Folder Name\nMarketing > A\nMarketing > B", Options{Separator: " > "}, "2: the name column could hold"},
		{"Folder,Owner\nA > B,ann\n", Options{Separator: " > "}, `1: "," cuts the lines into cells`},
	} {
		if _, report := read(t, test.text, test.options); len(report.Problems) != 1 || !strings.HasPrefix(remarks(report.Problems), test.want) {
			t.Errorf("%q: got %q, want %q", test.text, remarks(report.Problems), test.want)
		}
	}
}

func TestAbsentCellsAreNotGiven(t *testing.T) {
	entries, _ := read(t, "id,name,parent,description,tags\n1,a,\n2,b,,,\n", Options{})
	if len(entries) != 2 || entries[0].Description != nil || entries[0].Tags != nil || entries[1].Description == nil || entries[1].Tags == nil {
		t.Errorf("got %v, want a description and tags only in the second", entries)
	}
}

func TestAnAbsentParentIsKept(t *testing.T) {
	for text, want := range map[string]bool{
		"id,name,parent\n1,a,\n": false, `[{"id":"1","name":"a","parent":null}]`: false,
		"id,name,parent\n1,a\n": true, "id,name,parent\n1,a,(not exported)\n": true, `[{"id":"1","name":"a"}]`: true,
	} {
		if entries, _ := read(t, text, Options{}); len(entries) != 1 || entries[0].GetKeepParent() != want || entries[0].GetParent() != "" {
			t.Errorf("%q: got %v, want keep_parent %t", text, entries, want)
		}
	}
}

func TestProblemsAreBoundedAndEndTheEntries(t *testing.T) {
	entries, report := read(t, "/first\n"+strings.Repeat("/a//b\n/fine\n", 500), Options{})
	if len(entries) != 1 || len(report.Problems) != maxProblems {
		t.Errorf("got %d entries and %d problems, want 1 and %d", len(entries), len(report.Problems), maxProblems)
	}
}

func TestTooManyFolders(t *testing.T) {
	report, err := Read(strings.NewReader(strings.Repeat("/a\n", 1_000_001)), Options{}, func(*folderv1.ImportEntry) error { return nil })
	if want := "1000001: an import takes at most 1,000,000"; err != nil || !strings.HasPrefix(remarks(report.Problems), want) {
		t.Errorf("got %v and %v, want %q", report, err, want)
	}
}

func TestNotes(t *testing.T) {
	for text, want := range map[string]string{
		"name,parent,Owner,size\na,,x,1\nb,,y,2\n":                        "0: columns that are not used: \"Owner\", \"size\"\n",
		`[{"path":"/a","type":"files"},{"path":"/b","type":"files"}]`:     "0: columns that are not used: \"type\"\n",
		"# a\n/x\n# b\n# c\n":                                             `1: skipped a comment; if it is a folder, start each path with "./" (and 2 more like it)` + "\n",
		"path,tags\n/a,red;blue\n":                                        `2: a ";" or "|" is taken as part of a tag; to separate tags, use commas` + "\n",
		"name,parent\nend ,\n":                                            "2: " + keptSpace + "\n",
		"id,name\n1,a\n":                                                  "0: there is no parent or path column, so every new folder goes at the top\n",
		`{"data":[{"path":"/a"}],"meta":{"filter_count":"26"}}`:           "0: this is one page, with 1 of 26 folders; export from Directus with limit=-1 to get them all\n",
		"id,name,parent\n" + strings.Repeat("1,a,\n", 100):                "0: there are exactly 100 folders, which is where Directus stops by default, so some may be missing; export from Directus with limit=-1 to get them all\n",
		"id,name,parent\n" + strings.Repeat("1,a,\n", 101):                "",
		"id,name,parent,tags,escaped\n" + strings.Repeat("1,a,,,\n", 100): "",
	} {
		if _, report := read(t, text, Options{}); remarks(report.Notes) != want {
			t.Errorf("%.60q: got %q, want %q", text, remarks(report.Notes), want)
		}
	}
}

// A file that breaks off must not pass for a shorter one.
func TestErrorsOfTheReaderAndOfEmitComeBack(t *testing.T) {
	broken := errors.New("broken")
	for _, text := range []string{strings.Repeat("/a\n", 30_000), "path\n" + strings.Repeat("/a\n", 30_000), strings.Repeat(`{"path":"/a"}`, 8000), "[" + strings.Repeat(`"/a",`, 20_000) + `"/a"`} {
		failing := io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken))
		if _, err := Read(failing, Options{}, func(*folderv1.ImportEntry) error { return nil }); !errors.Is(err, broken) {
			t.Errorf("%.20q from a failing reader: %v", text, err)
		}
		for _, refusal := range []error{broken, io.EOF} {
			if _, err := Read(strings.NewReader(text), Options{}, func(*folderv1.ImportEntry) error { return refusal }); !errors.Is(err, refusal) {
				t.Errorf("%.20q with emit failing: %v, want %v", text, err, refusal)
			}
		}
	}
}
