package treefile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func TestFlagsSayWhatAFileMeans(t *testing.T) {
	for _, test := range []struct {
		text, flags string
		want        []string
	}{
		{"Title,Name,Notes\nA,x,hi\n", "--column name=title --column description=notes --column parent=", []string{`|A| "hi"`}},
		{"name,description\nx,A/B\n", "--column path=description --column name=", []string{"/A/B"}},
		{"#,名前,親\n1,A,\n2,B,1\n", "--column id=# --column name=名前 --column parent=親", []string{"1|A|", "2|B|1"}},
		{"x, A, \ny, B, x\n", "--column id=1 --column name=2 --column parent=3", []string{"x|A|", "y|B|x"}},
		{"sep=;\n1;A;\n2;B;1\n", "--column id=1 --column name=2 --column parent=3", []string{"1|A|", "2|B|1"}},
		{"Report\n\na;b;Name;tags\nA; B/C ;;t\nA;;;\n", "--levels a,b,name", []string{`/A/B\/C ["t"]`, "/A"}},
		{"# ids\n1 - A\n22 - A > 3 - B\n", `--strip '\d+ - ' --separator ' > '`, []string{"/A", "/A/3 - B"}},
		{"/home/ana\n/home/ana/docs\n", "--strip ^/home/ana", []string{"/docs"}},
		{"1,A/B\n2,A/C\n", `--strip '\d+,'`, []string{"/A/B", "/A/C"}},
		{`["s3://b/A/"]`, "--strip s3://b", []string{"/A"}},
		{"path,kind,gone\nA,dir,\nB,File,\nC,link,\nD,dir,yes\n", "--where kind=DIR --where kind=link --where gone=", []string{"/A", "/C"}},
		{`{"data":[{"id":"1","attributes":{"title":"A"},"parent":null}]}`, "--column name=attributes.title", []string{"1|A|"}},
		{"+--x\n1 - a\n2 - a/b\n", "--verbatim", []string{"/+--x", "/1 - a", "/2 - a/b"}},

		{`{"children":[{"name":"b/c","children":null}],"name":"a"}`, "", []string{"|a|", `/a/b\/c`}},
		{`[{"id":1,"name":"a","children":[{"id":2,"name":"b"},{"name":"b","children":[{"id":4,"name":"c"}]}]}]`, "", []string{"1|a|", "2|b|1", "|b|1", "/a/b/c"}},
		{`{"children":[{"name":"a","tags":["t"]}]}`, "", []string{`|a| ["t"]`}},
		{`{"path":"/","children":[{"path":"/a","children":[{"name":"b"}]}]}`, "", []string{"/a", "/a/b"}},
		{"id,name,parent\nAF,Africa,\nNA,Namibia,AF\nKH,Khomas,NA\n", "", []string{"AF|Africa|", "NA|Namibia|AF", "KH|Khomas|NA"}},
		{`[{"id":"1","name":"AC/DC"},{"id":"2","name":"Live","parent":"1"}]`, "", []string{"1|AC/DC|", "2|Live|1"}},

		{`{"folders":[{"name":"a"}],"children":[{"name":"b"}],"files":[{"name":"c"}]}`, "", []string{"|a|", "|b|"}},

		// These resemble the shapes that are refused.
		{"docs/\ndocs/api\ndocs/api/v1\n", "", []string{"/docs", "/docs/api", "/docs/api/v1"}},
		{"./.java\n./scans.pdf/\n", "", []string{"/.java", "/scans.pdf"}},
		{"docs/\ndocs/v1.2/\n", "", []string{"/docs", "/docs/v1.2"}},
		{"name,owner\na,ann\nb,bob\n", "", []string{"|a|", "|b|"}},
		{`[{"name":"a","owner":{"name":"ann"},"sizes":[{"bytes":1}]}]`, "", []string{"|a|"}},
		{"2023 Tax\n2023 Tax/a\n2024 Tax\n2024 Tax/a\n", "", []string{"/2023 Tax", "/2023 Tax/a", "/2024 Tax", "/2024 Tax/a"}},
		{"01 - Admin/a\n02 - Sales/a\n", "", []string{"/01 - Admin/a", "/02 - Sales/a"}},
		{"2024-01-05 Party/raw\n2024-02-06 Ski trip/raw\n", "", []string{"/2024-01-05 Party/raw", "/2024-02-06 Ski trip/raw"}},
		{"2023 / Tax\n2024 / Tax\n", "", []string{"/2023/Tax", "/2024/Tax"}},
		{"2023 /Tax\n2024 /Tax\n", "--verbatim", []string{"/2023/Tax", "/2024/Tax"}},
		{"C++\n+1\n'tis\n", "", []string{"/C++", "/+1", "/'tis"}},
		{"Smith, John\nDoe, Jane\n", "--format paths", []string{"/Smith, John", "/Doe, Jane"}},
		{"id,name,sort,type\n1,a,1,client\n2,b,2,project\n", "", []string{"1|a|", "2|b|"}},
	} {
		entries, report := read(t, test.text, with(Options{}, test.flags))
		if got := brief(entries); !slices.Equal(got, test.want) || len(report.Problems) > 0 {
			t.Errorf("%q with %s: got %q, want %q\n%s", test.text, test.flags, got, test.want, remarks(report.Problems))
		}
	}
}

func TestFlagsThatDoNotFitTheFile(t *testing.T) {
	for _, test := range []struct{ text, flags, want string }{
		{"Title,Code\nA,1\n", "--column name=titel", `1: there is no column "titel"`},
		{"A,1\nB,2\n", "--column path=3", `1: there is no column "3"`},
		{`[{"name":"A"}]`, "--where dir=true", `0: no row has the key "dir"`},
		{"path,type\nA,dir\n", "--where type=folder", `0: no row has the value that --where asks for, so there is nothing to import`},
		{"a,b,c\nA,,C\n", "--levels a,b,c", `2: the level "b" is empty`},
		{"1 - A\nTotal\n", `--strip '\d+ - '`, `2: "Total" does not start with what --strip matches`},
		{`{"name":"a","on":0,"children":[{"name":"b","on":1}]}`, "--where on=1", "1: this folder is inside the one on line 1, which --where leaves out"},
		{"id,name,parent\nKH,Khomas,NA\nNA,Namibia,\n", "", `2: the parent "NA" could be the top or the folder on line 3`},
		{strings.Repeat(`{"name":"a","children":[`, 5000), "", "1: this is nested far deeper"},
	} {
		_, report := read(t, test.text, with(Options{}, test.flags))
		if got := remarks(report.Problems); len(report.Problems) != 1 || !strings.HasPrefix(got, test.want) {
			t.Errorf("%.80q with %s: got %q, want %q", test.text, test.flags, got, test.want)
		}
	}
}

func TestFlagsThatMakeNoSense(t *testing.T) {
	for flags, want := range map[string]string{
		"--column title=name":             "write FIELD=TITLE",
		"--column name":                   "write FIELD=TITLE",
		"--column name=a --column NAME=b": "twice for name",
		"--levels a,,b":                   "different columns",
		"--levels a,b --column path=c":    "no column can be its path",
		"--levels a,b --strip x":          "leave one of them out",
		"--strip '(x'":                    "takes a regular expression",
		"--column name=a --ignore a":      "no other flag names",
		"--where type!=file":              "write TITLE=VALUE",
	} {
		_, err := Read(strings.NewReader("a\n"), with(Options{}, flags), func(*folderv1.ImportEntry) error { return nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

func TestRowsThatWhereLeavesOutAreCounted(t *testing.T) {
	text := `{"meta":{"total_count":3},"data":[{"path":"/a","type":"files"},{"path":"/b","type":"flows"},{"path":"/c","type":"flows"}]}`
	_, report := read(t, text, Options{Where: []string{"type=files"}})
	if got, want := remarks(report.Notes), "0: --where left out 2 of 3 rows\n"; got != want || report.Rows != 1 || report.Partial {
		t.Errorf("got %+v, want one row and %q", report, want)
	}
}

func TestMetadata(t *testing.T) {
	for _, test := range []struct{ text, flags, want string }{
		{"path,Code\n/a,C1\n", "", "map[] false"},
		{"path,Code\n/a,C1\n", "--column metadata.code=Code --column id=Code", "map[code:C1] false"},
		{"path,metadata.Icon,metadata.rank\n/a,star,\n", "", "map[Icon:star rank:] false"},
		{"path,metadata\n/a,\n", "", "map[] true"},
		{`[{"path":"/a","metadata":{"rank":2,"on":true,"no":null,"icon":"x"},"size":[1]}]`, "--column metadata.size=size", "map[icon:x no: on:true rank:2 size:[1]] true"},
		{`[{"path":"/a","metadata":{"rank":2}}]`, "--column metadata=", "map[] false"},
	} {
		entries, report := read(t, test.text, with(Options{}, test.flags))
		if len(entries) != 1 {
			t.Fatalf("%q: %s", test.text, remarks(report.Problems))
		}
		if metadata := entries[0].GetMetadata(); fmt.Sprint(metadata.GetValues(), metadata.GetWhole()) != test.want {
			t.Errorf("%q with %s: got %v, want %s", test.text, test.flags, metadata, test.want)
		}
	}
}

func TestNestedTreeLargerThanARow(t *testing.T) {
	children := strings.Repeat(`{"name":"`+strings.Repeat("x", 200)+`"},`+"\n", 3000)
	entries, report := read(t, `{"children":[`+children+`{"name":"last"}],"name":"top"}`, Options{})
	if len(entries) != 3002 || entries[3001].GetPath() != "/top/last" || entries[3001].GetLine() != 3001 {
		t.Errorf("got %d entries\n%s", len(entries), remarks(report.Problems))
	}
}

func TestLongValues(t *testing.T) {
	long := strings.Repeat("x", 420<<10)
	for _, file := range []string{`[{"name":"a","KEY":"%s"}]`, `{"data":[{"KEY":"%s","name":"a"}]}`, "name,KEY\na,\"%s\"\n"} {
		entries, report := read(t, fmt.Sprintf(strings.Replace(file, "KEY", "notes", 1), long), Options{})
		if got := brief(entries); !slices.Equal(got, []string{"|a|"}) || len(report.Problems) > 0 {
			t.Errorf("%s, unused: got %q\n%s", file, got, remarks(report.Problems))
		}
		_, report = read(t, fmt.Sprintf(strings.Replace(file, "KEY", "description", 1), long), Options{})
		if got := remarks(report.Problems); !strings.Contains(got, "more than 400 KiB; shorten them") {
			t.Errorf("%s, as the description: got %q", file, got)
		}
	}
}
