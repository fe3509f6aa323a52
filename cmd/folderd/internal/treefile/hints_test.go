package treefile

import (
	"fmt"
	"go/ast"
	goparser "go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A shape is a file that is refused at first, and the tree that its owner means by it.
type shape struct {
	name, text string
	options    Options
	// want has the paths of the leaves. It is empty if no flag can read the file.
	want string
	// untrue starts the flags that are offered under a condition which the file's owner knows to be false.
	untrue []string
}

const (
	toys  = "/Toys/Games /Toys/Kites"
	lamps = "/Shop/Lamps /Shop/Rugs"
	docs  = "/docs/api /docs/guide"
)

var shapes = []shape{
	{name: "numbered", text: "# Version 2\n1 - Toys\n2 - Toys > Games\n30 - Toys > Kites\n", want: toys},
	{name: "numbered leaves", text: "2 - Toys > Games\n30 - Toys > Kites\n", want: toys, untrue: []string{"--verbatim"}},
	{name: "URNs", text: "urn:x:1 : Toys\nurn:x:2   : Toys > Games\nurn:x:3 : Toys > Kites\n", want: toys},
	{name: "URLs as ids", text: "gid://shop/Category/t : Toys\ngid://shop/Category/t-1 : Toys > Games\ngid://shop/Category/t-2 : Toys > Kites\n", options: Options{Separator: " > "}, want: toys},
	{name: "codes", text: "C01 Toys\nC02 Toys/Games\nC03 Toys/Kites\n", want: toys},
	{name: "tight ids", text: "1:Toys\n2:Toys/Games\n3:Toys/Kites\n", want: toys},
	{name: "outline numbers", text: "1. Toys\n1.1. Toys/Games\n1.2. Toys/Kites\n", want: toys},
	{name: "bucket listing", text: "2024-01-05 10:22:01          0 docs/\n2024-01-05 10:22:01          0 docs/api/\n2024-02-11 08:00:59       1234 docs/guide/\n", want: docs},
	{name: "size first", text: "     4096 2024-01-05 10:22:01.000000000 docs/api\n       12 2024-01-05 10:22:01.000000000 docs/guide\n", want: docs},
	{name: "dates with slashes", text: "01/05/2024  10:22 AM  1,234 docs/api\n01/06/2024  09:02 PM  12 docs/guide\n", want: docs},
	{name: "ls", text: "drwxr-xr-x 2 ana staff 4096 Jan  5 10:22 docs/api\ndrwxr-xr-x 2 ana staff 4096 Mar 15  2023 docs/guide\n", want: docs},
	{name: "tar", text: "drwxr-xr-x ana/ana 0 2024-01-05 10:22 docs/api/\ndrwxr-xr-x ana/ana 0 2024-01-05 10:22 docs/guide/\n", want: docs},
	{name: "du", text: "4.0K\t./docs/api\n8.0K\t./docs/guide\n16K\t./docs\n20K\t.\n", want: docs},
	{name: "du with spaces", text: "4 ./docs/api\n4 ./docs/guide\n", want: docs},
	{name: "prefix in a column", text: "path,owner\n1 - Toys,a\n2 - Toys/Games,b\n3 - Toys/Kites,c\n", want: toys},
	{name: "years in names", text: "2023 Tax/a\n2024 Tax/b\n", want: "/2023 Tax/a /2024 Tax/b", untrue: []string{"--strip"}},

	{name: "path and code", text: "Category,Code\nShop > Lamps,C1\n\"Shop > Rugs\",C2\n", want: lamps},
	{name: "path and code as CSV", text: "Category,Code\nShop,C0\nShop > Lamps,C1\nShop > Rugs,\"C,2\"\n", options: Options{Format: CSV}, want: lamps},
	{name: "path and code as paths", text: "Category,Code\nShop > Lamps,C1\nShop > Rugs,C2\n", options: Options{Format: Paths, Separator: " > "}, want: lamps},
	{name: "path and code with bars", text: "Code|Category\nC1|Shop > Lamps\nC2|Shop > Rugs\n", want: lamps},
	{name: "short rows", text: "Category,Code\nShop\nShop > Lamps,C1\nShop > Rugs,C2\n", want: lamps},
	{name: "titled table", text: "Our range,\nCategory,Code\nShop/Lamps,C1\nShop/Rugs,C2\n", want: lamps},
	{name: "Markdown", text: "| Category | Code |\n|---|---|\n| Shop/Lamps | C1 |\n| Shop/Rugs | C2 |\n", want: lamps},
	{name: "no header", text: "Shop/Lamps\tC1\nShop/Rugs\tC2\n", want: lamps},
	{name: "one row", text: "\"Shop/Lamps\",C1\n", want: "/Shop/Lamps"},
	{name: "one column", text: "Category\nShop/Lamps\nShop/Rugs\n", options: Options{Format: CSV}, want: lamps, untrue: []string{"--column path=1"}},
	{name: "one column of folders", text: "Toys\nShop/Lamps\n", options: Options{Format: CSV}, want: "/Shop/Lamps /Toys", untrue: []string{"--column path=Toys"}},
	{name: "one column without a header", text: "Shop\nShop/Lamps\nShop/Rugs\n", options: Options{Format: CSV}, want: lamps},
	{name: "PowerShell", text: "\r\nFullName\r\n--------\r\ndocs\\api\r\ndocs\\guide\r\n", want: docs},
	{name: "commas in paths", text: "/a,b\n/a,b/c\n", want: "/a,b/c", untrue: []string{"--column"}},
	{name: "people", text: "Smith, John\nDoe, Jane\n", want: "/Doe, Jane /Smith, John"},
	{name: "title above names", text: "Our folders\nName,Description\nToys\n", want: "/Toys", untrue: []string{"--format paths"}},
	{name: "a folder called Name", text: "src\nName, Description\nlib\n", want: "/Name, Description /lib /src", untrue: []string{"--format csv"}},

	{name: "levels", text: "cat1;cat2;cat3\nEurope;France;Lyon\n", want: "/Europe/France/Lyon"},
	{name: "levels as paths", text: "cat1;cat2;cat3\nEurope;France;Lyon\n", options: Options{Format: Paths}, want: "/Europe/France/Lyon"},
	{name: "ragged levels", text: "Level 1,Level 2\nToys\nShop\nShop,Lamps\nFood\n", want: "/Food /Shop/Lamps /Toys"},
	{name: "named levels", text: "Region,Country,City\nEurope,France,Lyon\nEurope,Spain,\n", want: "/Europe/France/Lyon /Europe/Spain"},
	{name: "levels without a header", text: "Europe;France;Lyon\nEurope;France;Nice\n", want: "/Europe/France/Lyon /Europe/France/Nice"},
	{name: "levels above a name", text: "l1,l2,name\nEurope,France,Lyon\n", want: "/Europe/France/Lyon", untrue: []string{"--column parent="}},
	{name: "levels in JSON", text: `[{"tier2":"Lamps","tier1":"Shop"},{"tier1":"Shop","tier2":"Rugs"}]`, want: lamps},
	{name: "semicolons in paths", text: "Shop\nShop;Lamps\nShop;Rugs\nShop;Rugs;Red\n", want: "/Shop/Lamps /Shop/Rugs/Red"},

	{name: "ids without a header", text: "1,Shop,\n2,Lamps,1\n3,Rugs,1\n", want: lamps},
	{name: "other titles", text: "nr;Titel;ober\n1;Shop;0\n2;Lamps;1\n3;Rugs;1\n", want: lamps},
	{name: "title for name", text: "id,title,parent_id,slug\n1,Shop,,shop\n2,Lamps,1,lamps\n3,Rugs,1,rugs\n", want: lamps},
	{name: "pid", text: "id,name,pid\n1,Shop,\n2,Lamps,1\n3,Rugs,1\n", want: lamps},
	{name: "parents by name", text: "Category,Parent\nShop,\nLamps,Shop\nRugs,Shop\n", want: lamps},
	{name: "parents by name beside ids", text: "id,name,Parent Name\n1,Shop,\n2,Lamps,Shop\n3,Rugs,Shop\n", want: lamps},
	{name: "a list of parents", text: `[{"id":"a","name":"Shop","parents":[]},{"id":"b","name":"Lamps","parents":["a"]}]`, want: "/Shop/Lamps", untrue: []string{"--column parent= "}},
	{name: "no parents", text: "name,transparent\nShop,no\n", want: "/Shop", untrue: []string{"--column parent=transparent"}},
	{name: "location", text: "name,Location\nLamps,Shop/Lamps\nRugs,Shop/Rugs\n", want: lamps},
	{name: "two ids", text: "id,uuid,name,parent\n1,x,Shop,\n2,y,Lamps,1\n", want: "/Shop/Lamps"},
	{name: "slugs", text: "name,path\nShop,/shop\nRed Rugs,/shop/red-rugs\n", want: "/shop/red-rugs"},
	{name: "empty parents", text: "id,name,parent,path\n1,Lamps,,/Shop/Lamps\n", want: "/Shop/Lamps"},
	{name: "ids of children", text: "id,name,parent,children\n1,Shop,,\"2,3\"\n2,Lamps,1,\n3,Rugs,1,\n", want: lamps},

	{name: "rclone", text: `[{"Path":"docs/a.txt","Name":"a.txt","IsDir":false},{"Path":"docs/api","Name":"api","IsDir":true}]`, want: "/docs/api"},
	{name: "only files", text: `[{"Path":"docs/a.txt","Name":"a.txt","IsDir":false}]`},
	{name: "Directus 12", text: "id,name,parent,type\n1,Nightly,,flows\n2,Shop,,files\n3,Lamps,2,files\n", want: "/Shop/Lamps"},
	{name: "a Git tree", text: `{"sha":"1","tree":[{"path":"a.txt","type":"blob"},{"path":"docs/api","type":"tree"}]}`, want: "/docs/api"},
	{name: "media types", text: "path,mimeType\ndocs/a.png,image/png\ndocs/api,application/vnd.google-apps.folder\n", want: "/docs/api"},

	{name: "paths as names", text: `{"folders":[{"id":"1","name":"Home"},{"id":"2","name":"Home/Bills"}],"items":[{"name":"x"}]}`, want: "/Home/Bills"},
	{name: "paths as names, with a separator", text: `{"folders":[{"id":"2","name":"Home/Bills"}]}`, options: Options{Separator: "/"}, want: "/Home/Bills"},
	{name: "arrows as names", text: "Name\nToys\nToys > Games\nToys > Kites\n", want: toys},
	{name: "a slash in a name", text: "name\nAC/DC\nABBA\n", want: `/ABBA /AC\/DC`, untrue: []string{"--column path="}},

	{name: "nested under a title", text: `{"title":"Shop","children":[{"title":"Lamps"},{"title":"Rugs","children":[]}]}`, want: lamps},
	{name: "nested in a list", text: `[{"text":"Shop","nodes":[{"text":"Lamps"},{"text":"Rugs"}]}]`, want: lamps},
	{name: "nested in folders", text: `{"name":"Shop","folders":[{"name":"Lamps","files":[{"name":"a.txt"}]},{"name":"Rugs"}]}`, want: lamps},
	{name: "subcategories", text: `{"result":{"categories":[{"name":"Shop","subs":[{"name":"Lamps"},{"name":"Rugs"}]}]}}`, want: lamps, untrue: []string{"--column children= "}},
	{name: "owners", text: `[{"name":"Shop","owners":[{"name":"Ana"}]}]`, want: "/Shop", untrue: []string{"--column children=owners"}},
	{name: "tree -J", text: `[{"type":"directory","name":".","contents":[{"type":"file","name":"a"},{"type":"directory","name":"docs","contents":[{"type":"directory","name":"api"}]}]},{"type":"report","files":1}]`, want: "/docs/api"},
	{name: "routes", text: `[{"name":"Shop","path":"/s","children":[{"name":"Lamps","path":"/s/l"}]}]`, want: "/Shop/Lamps"},
	{name: "nested paths that disagree", text: `[{"name":"Shop","path":"Shop","children":[{"name":"Lamps","path":"Lamps"}]}]`, want: "/Shop/Lamps"},
	{name: "nested parents that disagree", text: `[{"id":1,"name":"Shop","children":[{"id":2,"name":"Lamps","parent":"Shop"}]}]`, want: "/Shop/Lamps"},

	{name: "Windows tree", text: "app\r\n+---docs\r\n|   \\---api\r\n\\---src\r\n"},
	{name: "Windows tree with a separator", text: "app\n+---docs\n", options: Options{Separator: "/", Format: Paths}},
	{name: "ASCII tree", text: ".\n|-- docs\n`-- src\n"},
	{name: "a late drawing", text: strings.Repeat("app\n", 300) + "+---docs\n"},
	{name: "bullets", text: "Folders\n* docs\n* src\n"},
	{name: "ls -R", text: ".:\ndocs\n\n./docs:\napi\n"},
	{name: "aligned columns", text: "Mode    FullName\n----    --------\nd----   docs/api\n"},
	{name: "a title above find", text: "My folders\n./docs\n./docs/api\n"},
	{name: "with and without a slash", text: "/docs/api\ndocs/guide\n", want: docs},
	{name: "an arrow in one name", text: "docs/api\ndocs/guide\ndocs/x\ndocs/a->b\n", want: "/docs/a->b /docs/api /docs/guide /docs/x"},
	{name: "slashes and arrows", text: "Audio/Video > Cables\n", want: `/Audio\/Video/Cables`, untrue: []string{"--separator /"}},
	{name: "nothing to strip", text: "name,parent\n1 - Shop,\n", options: Options{Strip: `\d+ - `}},
	{name: "an unclear table", text: "Ordner;Eltern\nLogos;Marketing\n"},
}

const flagPattern = `--(verbatim|(format|separator|column|levels|strip|where) ('[^']*'|[^\s;']*[^\s;,']))`

var (
	oneFlag = regexp.MustCompile(flagPattern)
	// offer matches the flags that a message tells the user to add together.
	offer = regexp.MustCompile(`(?:add|or|with|,) (` + flagPattern + `(?: ` + flagPattern + `)*)`)
)

// with returns the options after the flags are pasted at the end of the command.
func with(o Options, flags string) Options {
	for _, match := range oneFlag.FindAllStringSubmatch(flags, -1) {
		switch value := strings.Trim(match[3], "'"); match[2] {
		case "format":
			o.Format = Format(value)
		case "separator":
			o.Separator = value
		case "column":
			o.Columns = append(slices.Clone(o.Columns), value)
		case "levels":
			o.Levels = strings.Split(value, ",")
		case "strip":
			o.Strip = value
		case "where":
			o.Where = append(slices.Clone(o.Where), value)
		default:
			o.Verbatim = true
		}
	}
	return o
}

// leaves links entries as the service does, and returns the paths of those with no children.
func leaves(entries []*folderv1.ImportEntry) string {
	byKey := map[string]*folderv1.ImportEntry{}
	for _, e := range entries {
		byKey[e.GetName()], byKey[e.GetId()] = e, e
	}
	delete(byKey, "")
	var pathOf func(*folderv1.ImportEntry) string
	pathOf = func(e *folderv1.ImportEntry) string {
		switch parent := byKey[e.GetParent()]; {
		case e.GetPath() != "":
			return e.GetPath()
		case parent != nil:
			return folderpath.Child(pathOf(parent), e.GetName())
		case e.GetParent() == "" || e.GetParent() == "0":
			return folderpath.Child("", e.GetName())
		}
		return "(no parent " + e.GetParent() + ")"
	}
	paths := map[string]bool{}
	for _, e := range entries {
		paths[pathOf(e)] = true
	}
	all := slices.Sorted(maps.Keys(paths))
	return strings.Join(slices.DeleteFunc(slices.Clone(all), func(path string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(other, path+"/") })
	}), " ")
}

// follow tries every flag that a refusal offers, and then those of each further refusal. It reports
// whether any of them led to a tree.
func follow(t *testing.T, s shape, options Options, trail []string, printed *[]string) (imported bool) {
	t.Helper()
	var entries []*folderv1.ImportEntry
	report, err := Read(strings.NewReader(s.text), options, func(e *folderv1.ImportEntry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil || len(trail) > 5 {
		return false
	}
	if len(report.Problems) == 0 {
		if got := leaves(entries); got != s.want || len(trail) == 0 {
			t.Errorf("after %q: got %q, want %q after a refusal", trail, got, s.want)
		}
		return true
	}
	t.Logf("after %q:\n%s", trail, remarks(report.Problems[:1]))
	for _, problem := range report.Problems {
		*printed = append(*printed, problem.GetMessage())
		for _, match := range offer.FindAllStringSubmatch(problem.GetMessage(), -1) {
			flags := match[1]
			untrue := slices.ContainsFunc(s.untrue, func(start string) bool { return strings.HasPrefix(flags+" ", start) })
			if !untrue && !slices.Contains(trail, flags) && follow(t, s, with(options, flags), append(slices.Clone(trail), flags), printed) {
				imported = true
			}
		}
	}
	return imported
}

func TestEveryHintLeadsToTheRightTreeOrARefusal(t *testing.T) {
	var printed []string
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			if !follow(t, s, s.options, nil, &printed) && s.want != "" {
				t.Errorf("no hint led to %q", s.want)
			}
		})
	}
	for hint, pattern := range hintsInSource(t) {
		if !slices.ContainsFunc(printed, pattern.MatchString) {
			t.Errorf("no shape prints the hint %q", hint)
		}
	}
}

// hintsInSource finds each text in the package that tells the user to add a flag.
func hintsInSource(t *testing.T) map[string]*regexp.Regexp {
	t.Helper()
	isHint, verb := regexp.MustCompile(`add (--|%s|$)|with --column`), regexp.MustCompile(`%[sdq]`)
	files, _ := filepath.Glob("*.go")
	hints := map[string]*regexp.Regexp{}
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := goparser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			literal, ok := node.(*ast.BasicLit)
			if !ok || literal.Kind != token.STRING {
				continue
			}
			if text, _ := strconv.Unquote(literal.Value); isHint.MatchString(text) {
				hints[fmt.Sprintf("%s: %s", name, text)] = regexp.MustCompile(verb.ReplaceAllString(regexp.QuoteMeta(text), ".*"))
			}
		}
	}
	if len(hints) == 0 {
		t.Fatal("the source has no hints")
	}
	return hints
}
