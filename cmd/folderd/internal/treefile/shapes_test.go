package treefile

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A shape is a file that is refused as it is, and the tree that its owner means by it.
type shape struct {
	name, text string
	options    Options
	// flags say what the file means, and want has the paths of the leaves. Both are empty if no flag can read it.
	flags, want string
}

const (
	toys  = "/Toys/Games /Toys/Kites"
	lamps = "/Shop/Lamps /Shop/Rugs"
	docs  = "/docs/api /docs/guide"
	terms = "Term Set Name,Level 1 Term,Level 2 Term\nRange,Shop,\nRange,Shop,Lamps\nRange,Shop,Rugs\n"
)

var shapes = []shape{
	{name: "numbered", text: "# Version 2\n1 - Toys\n2 - Toys > Games\n30 - Toys > Kites\n", flags: `--separator ' > ' --strip '\d+ - '`, want: toys},
	{name: "numbered leaves", text: "2 - Toys > Games\n30 - Toys > Kites\n", flags: `--separator ' > ' --strip '\d+ - '`, want: toys},
	{name: "URNs", text: "urn:x:1 : Toys\nurn:x:2   : Toys > Games\nurn:x:3 : Toys > Kites\n", flags: `--separator ' > ' --strip '\S+ +:'`, want: toys},
	{name: "URLs as ids", text: "gid://shop/Category/t : Toys\ngid://shop/Category/t-1 : Toys > Games\ngid://shop/Category/t-2 : Toys > Kites\n", options: Options{Separator: " > "}, flags: `--strip '\S+ :'`, want: toys},
	{name: "codes", text: "C01 Toys\nC02 Toys/Games\nC03 Toys/Kites\n", flags: `--strip 'C\d+'`, want: toys},
	{name: "tight ids", text: "1:Toys\n2:Toys/Games\n3:Toys/Kites\n", flags: `--strip '\d+:'`, want: toys},
	{name: "outline numbers", text: "1. Toys\n1.1. Toys/Games\n1.2. Toys/Kites\n", flags: `--strip '[\d.]+'`, want: toys},
	{name: "bucket listing", text: "2024-01-05 10:22:01          0 docs/\n2024-01-05 10:22:01          0 docs/api/\n2024-02-11 08:00:59       1234 docs/guide/\n", flags: `--strip '(\S+\s+){3}'`, want: docs},
	{name: "size first", text: "     4096 2024-01-05 10:22:01.000000000 docs/api\n       12 2024-01-05 10:22:01.000000000 docs/guide\n", flags: `--strip '(\S+\s+){3}'`, want: docs},
	{name: "dates with slashes", text: "01/05/2024  10:22 AM  1,234 docs/api\n01/06/2024  09:02 PM  12 docs/guide\n", flags: `--strip '(\S+\s+){4}'`, want: docs},
	{name: "ls", text: "drwxr-xr-x 2 ana staff 4096 Jan  5 10:22 docs/api\ndrwxr-xr-x 2 ana staff 4096 Mar 15  2023 docs/guide\n", flags: `--strip '(\S+\s+){8}'`, want: docs},
	{name: "tar", text: "drwxr-xr-x ana/ana 0 2024-01-05 10:22 docs/api/\ndrwxr-xr-x ana/ana 0 2024-01-05 10:22 docs/guide/\n", flags: `--strip '(\S+\s+){5}'`, want: docs},
	{name: "du", text: "4.0K\t./docs/api\n8.0K\t./docs/guide\n16K\t./docs\n20K\t.\n", flags: `--column path=2`, want: docs},
	{name: "du with spaces", text: "4 ./docs/api\n4 ./docs/guide\n", flags: `--strip '\d+'`, want: docs},
	{name: "prefix in a column", text: "path,owner\n1 - Toys,a\n2 - Toys/Games,b\n3 - Toys/Kites,c\n", flags: `--strip '\d+ - '`, want: toys},
	{name: "years in names", text: "2023 Tax/a\n2024 Tax/b\n", flags: `--verbatim`, want: "/2023 Tax/a /2024 Tax/b"},

	{name: "path and code", text: "Category,Code\nShop > Lamps,C1\n\"Shop > Rugs\",C2\n", flags: `--separator ' > ' --column path=Category`, want: lamps},
	{name: "path and code as CSV", text: "Category,Code\nShop,C0\nShop > Lamps,C1\nShop > Rugs,\"C,2\"\n", options: Options{Format: CSV}, flags: `--separator ' > ' --column path=Category`, want: lamps},
	{name: "path and code as paths", text: "Category,Code\nShop > Lamps,C1\nShop > Rugs,C2\n", options: Options{Format: Paths, Separator: " > "}, flags: `--column path=Category`, want: lamps},
	{name: "path and code with bars", text: "Code|Category\nC1|Shop > Lamps\nC2|Shop > Rugs\n", flags: `--separator ' > ' --column path=Category`, want: lamps},
	{name: "short rows", text: "Category,Code\nShop\nShop > Lamps,C1\nShop > Rugs,C2\n", flags: `--separator ' > ' --column path=Category`, want: lamps},
	{name: "titled table", text: "Our range,\nCategory,Code\nShop/Lamps,C1\nShop/Rugs,C2\n", flags: `--column path=Category`, want: lamps},
	{name: "Markdown", text: "| Category | Code |\n|---|---|\n| Shop/Lamps | C1 |\n| Shop/Rugs | C2 |\n", flags: `--column path=Category`, want: lamps},
	{name: "no header", text: "Shop/Lamps\tC1\nShop/Rugs\tC2\n", flags: `--column path=1`, want: lamps},
	{name: "one row", text: "\"Shop/Lamps\",C1\n", flags: `--column path=1`, want: "/Shop/Lamps"},
	{name: "one column", text: "Category\nShop/Lamps\nShop/Rugs\n", options: Options{Format: CSV}, flags: `--column path=Category`, want: lamps},
	{name: "one column of folders", text: "Toys\nShop/Lamps\n", options: Options{Format: CSV}, flags: `--column path=1`, want: "/Shop/Lamps /Toys"},
	{name: "one column without a header", text: "Shop\nShop/Lamps\nShop/Rugs\n", options: Options{Format: CSV}, flags: `--column path=1`, want: lamps},
	{name: "PowerShell", text: "\r\nFullName\r\n--------\r\ndocs\\api\r\ndocs\\guide\r\n", flags: `--column path=FullName --separator '\'`, want: docs},
	{name: "commas in paths", text: "/a,b\n/a,b/c\n", flags: `--verbatim`, want: "/a,b/c"},
	{name: "people", text: "Smith, John\nDoe, Jane\n", flags: `--verbatim`, want: "/Doe, Jane /Smith, John"},
	{name: "title above names", text: "Our folders\nName,Description\nToys\n", flags: `--format csv`, want: "/Toys"},
	{name: "a folder called Name", text: "src\nName, Description\nlib\n", flags: `--format paths`, want: "/Name, Description /lib /src"},

	{name: "levels", text: "cat1;cat2;cat3\nEurope;France;Lyon\n", flags: `--levels cat1,cat2,cat3`, want: "/Europe/France/Lyon"},
	{name: "levels as paths", text: "cat1;cat2;cat3\nEurope;France;Lyon\n", options: Options{Format: Paths}, flags: `--levels cat1,cat2,cat3`, want: "/Europe/France/Lyon"},
	{name: "ragged levels", text: "Level 1,Level 2\nToys\nShop\nShop,Lamps\nFood\n", flags: `--levels 'Level 1,Level 2'`, want: "/Food /Shop/Lamps /Toys"},
	{name: "named levels", text: "Region,Country,City\nEurope,France,Lyon\nEurope,Spain,\n", flags: `--levels Region,Country,City`, want: "/Europe/France/Lyon /Europe/Spain"},
	{name: "levels without a header", text: "Europe;France;Lyon\nEurope;France;Nice\n", flags: `--levels 1,2,3`, want: "/Europe/France/Lyon /Europe/France/Nice"},
	{name: "levels above a name", text: "l1,l2,name\nEurope,France,Lyon\n", flags: `--levels l1,l2,name`, want: "/Europe/France/Lyon"},
	{name: "levels in JSON", text: `[{"tier2":"Lamps","tier1":"Shop"},{"tier1":"Shop","tier2":"Rugs"}]`, flags: `--levels tier1,tier2`, want: lamps},
	{name: "semicolons in paths", text: "Shop\nShop;Lamps\nShop;Rugs\nShop;Rugs;Red\n", flags: `--separator ';'`, want: "/Shop/Lamps /Shop/Rugs/Red"},

	{name: "ids without a header", text: "1,Shop,\n2,Lamps,1\n3,Rugs,1\n", flags: `--column id=1 --column name=2 --column parent=3`, want: lamps},
	{name: "other titles", text: "nr;Titel;ober\n1;Shop;0\n2;Lamps;1\n3;Rugs;1\n", flags: `--column id=nr --column name=Titel --column parent=ober`, want: lamps},
	{name: "title for name", text: "id,title,parent_id,slug\n1,Shop,,shop\n2,Lamps,1,lamps\n3,Rugs,1,rugs\n", flags: `--column name=title`, want: lamps},
	{name: "pid", text: "id,name,pid\n1,Shop,\n2,Lamps,1\n3,Rugs,1\n", flags: `--column parent=pid`, want: lamps},
	{name: "parents by name", text: "Category,Parent\nShop,\nLamps,Shop\nRugs,Shop\n", flags: `--column name=Category`, want: lamps},
	{name: "parents by name beside ids", text: "id,name,Parent Name\n1,Shop,\n2,Lamps,Shop\n3,Rugs,Shop\n", flags: `--column id= --column 'parent=Parent Name'`, want: lamps},
	{name: "a list of parents", text: `[{"id":"a","name":"Shop","parents":[]},{"id":"b","name":"Lamps","parents":["a"]}]`, flags: `--column parent=parents`, want: "/Shop/Lamps"},
	{name: "no parents", text: "name,transparent\nShop,no\n", flags: `--column parent=`, want: "/Shop"},
	{name: "location", text: "name,Location\nLamps,Shop/Lamps\nRugs,Shop/Rugs\n", flags: `--column path=Location`, want: lamps},
	{name: "two ids", text: "id,uuid,name,parent\n1,x,Shop,\n2,y,Lamps,1\n", flags: `--column id=id`, want: "/Shop/Lamps"},
	{name: "slugs", text: "name,path\nShop,/shop\nRed Rugs,/shop/red-rugs\n", flags: `--ignore name`, want: "/shop/red-rugs"},
	{name: "empty parents", text: "id,name,parent,path\n1,Lamps,,/Shop/Lamps\n", flags: `--column parent=`, want: "/Shop/Lamps"},
	{name: "ids of children", text: "id,name,parent,children\n1,Shop,,\"2,3\"\n2,Lamps,1,\n3,Rugs,1,\n", flags: `--ignore children`, want: lamps},

	{name: "rclone", text: `[{"Path":"docs/a.txt","Name":"a.txt","IsDir":false},{"Path":"docs/api","Name":"api","IsDir":true}]`, flags: `--where IsDir=true`, want: "/docs/api"},
	{name: "only files", text: `[{"Path":"docs/a.txt","Name":"a.txt","IsDir":false}]`},
	{name: "Directus 12", text: "id,name,parent,type\n1,Nightly,,flows\n2,Shop,,files\n3,Lamps,2,files\n", flags: `--where type=files`, want: "/Shop/Lamps"},
	{name: "a Git tree", text: `{"sha":"1","tree":[{"path":"a.txt","type":"blob"},{"path":"docs/api","type":"tree"}]}`, flags: `--column children=tree --where type=tree`, want: "/docs/api"},
	{name: "media types", text: "path,mimeType\ndocs/a.png,image/png\ndocs/api,application/vnd.google-apps.folder\n", flags: `--where mimeType=application/vnd.google-apps.folder`, want: "/docs/api"},

	{name: "paths as names", text: `{"folders":[{"id":"1","name":"Home"},{"id":"2","name":"Home/Bills"}],"items":[{"name":"x"}]}`, flags: `--column path=name --ignore items`, want: "/Home/Bills"},
	{name: "paths as names, with a separator", text: `{"folders":[{"id":"2","name":"Home/Bills"}]}`, options: Options{Separator: "/"}, flags: `--column path=name`, want: "/Home/Bills"},
	{name: "arrows as names", text: "Name\nToys\nToys > Games\nToys > Kites\n", flags: `--separator ' > ' --column path=Name`, want: toys},
	{name: "a slash in a name", text: "name\nAC/DC\nABBA\n", flags: `--column parent=`, want: `/ABBA /AC\/DC`},

	{name: "nested under a title", text: `{"title":"Shop","children":[{"title":"Lamps"},{"title":"Rugs","children":[]}]}`, flags: `--column name=title`, want: lamps},
	{name: "nested in a list", text: `[{"text":"Shop","nodes":[{"text":"Lamps"},{"text":"Rugs"}]}]`, flags: `--column name=text --column children=nodes`, want: lamps},
	{name: "nested in folders", text: `{"name":"Shop","folders":[{"name":"Lamps","files":[{"name":"a.txt"}]},{"name":"Rugs"}]}`, flags: `--column children=folders`, want: lamps},
	{name: "subcategories", text: `{"result":{"categories":[{"name":"Shop","subs":[{"name":"Lamps"},{"name":"Rugs"}]}]}}`, flags: `--column children=result --column children=categories --column children=subs`, want: lamps},
	{name: "owners", text: `[{"name":"Shop","owners":[{"name":"Ana"}]}]`, flags: `--ignore owners`, want: "/Shop"},
	{name: "tree -J", text: `[{"type":"directory","name":".","contents":[{"type":"file","name":"a"},{"type":"directory","name":"docs","contents":[{"type":"directory","name":"api"}]}]},{"type":"report","files":1}]`, flags: `--column children=contents --where type=directory`, want: "/docs/api"},
	{name: "routes", text: `[{"name":"Shop","path":"/s","children":[{"name":"Lamps","path":"/s/l"}]}]`, flags: `--ignore path`, want: "/Shop/Lamps"},
	{name: "nested paths that disagree", text: `[{"name":"Shop","path":"Shop","children":[{"name":"Lamps","path":"Lamps"}]}]`, flags: `--column path=`, want: "/Shop/Lamps"},
	{name: "nested parents that disagree", text: `[{"id":1,"name":"Shop","children":[{"id":2,"name":"Lamps","parent":"Shop"}]}]`, flags: `--column parent=`, want: "/Shop/Lamps"},

	{name: "Windows tree", text: "app\r\n+---docs\r\n|   \\---api\r\n\\---src\r\n"},
	{name: "Windows tree with a separator", text: "app\n+---docs\n", options: Options{Separator: "/", Format: Paths}},
	{name: "ASCII tree", text: ".\n|-- docs\n`-- src\n"},
	{name: "a late drawing", text: strings.Repeat("app\n", 300) + "+---docs\n"},
	{name: "bullets", text: "Folders\n* docs\n* src\n"},
	{name: "ls -R", text: ".:\ndocs\n\n./docs:\napi\n"},
	{name: "aligned columns", text: "Mode    FullName\n----    --------\nd----   docs/api\n"},
	{name: "a title above find", text: "My folders\n./docs\n./docs/api\n"},
	{name: "with and without a slash", text: "/docs/api\ndocs/guide\n", flags: `--separator /`, want: docs},
	{name: "an arrow in one name", text: "docs/api\ndocs/guide\ndocs/x\ndocs/a->b\n", flags: `--separator /`, want: "/docs/a->b /docs/api /docs/guide /docs/x"},
	{name: "slashes and arrows", text: "Audio/Video > Cables\n", flags: `--separator ' > '`, want: `/Audio\/Video/Cables`},
	{name: "nothing to strip", text: "name,parent\n1 - Shop,\n", options: Options{Strip: `\d+ - `}},
	{name: "an unclear table", text: "Ordner;Eltern\nLogos;Marketing\n"},

	{name: "terms", text: terms, flags: `--levels 'Term Set Name,Level 1 Term,Level 2 Term'`, want: "/Range/Shop/Lamps /Range/Shop/Rugs"},
	{name: "terms by their set", text: terms, options: Options{Columns: []string{"name=Term Set Name"}}},
	{name: "spaced cells", text: "Our range\nFolder, Owner\nShop/Lamps, ann\n", flags: `--column path=Folder`, want: "/Shop/Lamps"},
	{name: "colons in paths", text: "Shop\nShop:Lamps\nShop:Rugs\n", flags: `--separator :`, want: lamps},
	{name: "metadata that is text", text: "path,metadata\n/Shop,see notes\n", flags: `--column metadata=`, want: "/Shop"},

	{name: "a second list", text: `{"folders":[{"name":"A"}],"shared":[{"name":"B"}]}`, flags: `--column children=shared`, want: "/A /B"},
	{name: "a second list of other things", text: `{"users":[{"name":"B"}],"data":[{"name":"A"}]}`, flags: `--ignore users`, want: "/A"},
	{name: "a second list of paths", text: `{"folders":["/A"],"shared":["/B"]}`, flags: `--column children=shared`, want: "/A /B"},
	{name: "a folder beside the list", text: `{"folders":[{"name":"A"}],"root":{"name":"B"}}`, flags: `--column children=root`, want: "/A /B"},
	{name: "a list beside children", text: `{"children":[{"name":"A"}],"more":{"folders":[{"name":"B"}]}}`, flags: `--column children=more --column children=folders`, want: "/A /B"},
	{name: "a list beside an inner list", text: `{"data":{"folders":[{"name":"A"}],"shared":[{"name":"B"}]}}`, flags: `--column children=shared`, want: "/A /B"},
	{name: "a list in a row with a path", text: `[{"path":"/A","subs":[{"path":"/A/B"}]}]`, flags: `--column children=subs`, want: "/A/B"},
	{name: "owners beside children", text: `{"name":"A","owners":[{"name":"Ana"}],"children":[{"name":"B"}]}`, flags: `--ignore owners`, want: "/A/B"},
	{name: "only a list of files", text: `{"files":[{"name":"A"}]}`, flags: `--column children=files`, want: "/A"},
	{name: "children by key", text: `[{"name":"A","subs":{"b":{"name":"B"}}}]`},

	{name: "a file in a listing", text: "Photos/\nPhotos/a.jpg\n", flags: `--verbatim`, want: "/Photos/a.jpg"},
	{name: "find with files", text: ".\n./Photos\n./Photos/a.JPG\n./Tax\n", flags: `--verbatim`, want: "/Photos/a.JPG /Tax"},
	{name: "only the keys of files", text: "docs/a.pdf\ndocs/b.docx\n"},
	{name: "dir with files", text: "C:\\Tax\nC:\\Tax\\2024.xlsx\n", options: Options{Separator: `\`}},
	{name: "a file before the folders", text: "./\n./README\n./docs/\n"},
	{name: "a file in a path column", text: "path,size\nPhotos/,0\nPhotos/a.jpg,12\n"},
	{name: "a file in a JSON list", text: `["Photos/", "Photos/a.jpg"]`},
	{name: "a file after a prefix", text: "0 Photos/\n12 Photos/a.jpg\n", options: Options{Strip: `\d+`}},
	{name: "a file on Windows", text: "Photos\\\nPhotos\\a.jpg\n", options: Options{Separator: `\`}},
	{name: "nested files", text: `[{"name":"Photos","children":[{"name":"a.jpg","size":1}]}]`, flags: `--verbatim`, want: "/Photos/a.jpg"},
	{name: "nested files with UUIDs", text: `{"name":"Photos","children":[{"id":"00000000-0000-4000-8000-000000000001","name":"a.jpg"}]}`},
	{name: "files with parents", text: "id,name,parent\n1,Photos,\n2,a.jpg,1\n", flags: `--verbatim`, want: "/Photos/a.jpg"},
	{name: "files by name", text: "name,size\na.jpg,1\n", flags: `--verbatim`, want: "/a.jpg"},
	{name: "files in levels", text: "L1,L2,L3\nPhotos,a.jpg,\n", options: Options{Levels: []string{"L1", "L2", "L3"}}, flags: `--verbatim`, want: "/Photos/a.jpg"},
	{name: "files after arrows", text: "Photos > a.jpg\n", options: Options{Separator: " > "}, flags: `--verbatim`, want: "/Photos/a.jpg"},

	{name: "a hash at the start", text: "#Archive\n#Archive/2019\nClients\n", flags: `--verbatim`, want: "/#Archive/2019 /Clients"},
	{name: "a hash below a comment", text: "# Ours\n#1 Clients\nOther\n", flags: `--verbatim`, want: "/#1 Clients /Other"},
	{name: "only hashes", text: "#a\n#b\n", flags: `--verbatim`, want: "/#a /#b"},
	{name: "a hash above a folder called Name", text: "#Archive\nName\n", flags: `--verbatim`, want: "/#Archive /Name"},
	{name: "a hash in a short row", text: "path,description\nClients,ours\n#Archive\n", flags: `--verbatim`, want: "/#Archive /Clients"},
	{name: "a hash without a header", text: "#Archive,1\nClients,2\n", options: Options{Columns: []string{"path=1"}}, flags: `--verbatim`, want: "/#Archive /Clients"},
}

func TestUnclearFilesAreRefusedUntilFlagsSayWhatTheyMean(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			entries, report := read(t, s.text, s.options)
			if len(report.Problems) == 0 {
				t.Errorf("it was read as %q, want a refusal", leaves(entries))
			}
			t.Logf("%s%s", remarks(report.Problems), strings.Join(report.Guide, "\n"))
			if s.flags == "" {
				return
			}
			entries, report = read(t, s.text, with(s.options, s.flags))
			if got := leaves(entries); got != s.want || len(report.Problems) > 0 {
				t.Errorf("with %s: got %q, want %q\n%s", s.flags, got, s.want, remarks(report.Problems))
			}
		})
	}
}

func TestEachFlagThatARefusalNamesWorks(t *testing.T) {
	for text, want := range map[string]int{
		`[{"name":"A","subfolders":[{"name":"B"}]}]`:             2,
		`{"folders":[{"name":"A"}],"shared":["/B"]}`:             2,
		`{"folders":[{"name":"A"}],"shared":{"name":"B"}}`:       2,
		`{"folders":[{"name":"A"}],"name":"R"}`:                  2,
		`{"data":[{"name":"A"}],"x":{"folders":[{"name":"B"}]}}`: 2,
		`[{"name":"A","subfolders":["B"]}]`:                      1,
		`[{"name":"A","subfolders":[{"name":"B"},"C"]}]`:         1,
		`[{"name":"A","items":[{"sku":7}]}]`:                     1,
		`[{"name":"A","subfolders":{"7":{"name":"B"}}}]`:         1,
		`[{"name":"A","sub":{"items":[{"name":"B"}]}}]`:          1,
		`[{"name":"A","sub":[[{"name":"B"}]]}]`:                  1,
		`[{"name":"A","children":["B"]}]`:                        1,
		`{"folders":[{"name":"A"}],"shared":{"7":{"name":"B"}}}`: 2,
		`{"folders":[{"name":"A"}],"ids":[1,2]}`:                 1,
		`{"folders":[{"name":"A"}],"links":[{"rel":"next"}]}`:    1,
		`{"folders":["A"],"name":"R"}`:                           1,
		`{"data":{"folders":[{"name":"A"}]},"name":"R"}`:         1,
	} {
		_, report := read(t, text, Options{})
		advice := regexp.MustCompile(`( --column \S+)+| --ignore \S+`).FindAllString(remarks(report.Problems), -1)
		if len(advice) != want {
			t.Errorf("%s: got the advice %q, want %d ways out", text, advice, want)
		}
		for _, flags := range advice {
			if _, report := read(t, text, with(Options{}, flags)); len(report.Problems) > 0 {
				t.Errorf("%s with%s: %s", text, flags, remarks(report.Problems))
			}
		}
	}
}

func TestTheGuideListsTheColumns(t *testing.T) {
	for text, want := range map[string]string{
		terms: `"Term Set Name" not used such as "Range" "Level 1 Term" not used such as "Shop" "Level 2 Term" not used such as "Lamps"`,
		"Our range;\nCategory;Code\nShop, new;C1\n": `"Category" not used such as "Shop, new" "Code" not used such as "C1"`,
		`[{"id":7,"title":"A","nodes":[]}]`:         `"id" read as id such as "7" "title" not used such as "A" "nodes" not used such as "[...]"`,
		"Key,Parent,Name\n1,,A\n2,1,B\n":            `"Key" not used such as "1" "Parent" read as parent such as "1" "Name" read as name such as "A"`,
	} {
		_, report := read(t, text, Options{})
		got := strings.Join(strings.Fields(strings.Join(report.Guide, " ")), " ")
		if !strings.Contains(got, "keys: "+want+" These flags") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

var oneFlag = regexp.MustCompile(`--(verbatim|(format|separator|column|levels|strip|where|ignore) ('[^']*'|\S+))`)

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
		case "ignore":
			o.Ignore = append(slices.Clone(o.Ignore), value)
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
