package treefile

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func write(t testing.TB, format Format, folders ...*folderv1.Folder) string {
	t.Helper()
	var out strings.Builder
	w := NewWriter(&out, format, nil)
	for _, folder := range folders {
		if err := w.Write(folder, true); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var awkward = []string{
	"=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", "'=1+1", "''", "'tis", `"=1"`, `"a\rb"`, "a,b;c", "a/b", `back\slash`, `\`, " both ", "end\u00a0",
	"#tag", "null", "name", ".", "..", "[x]", "a > b", "R&D <1>", "\ufeffmark", "\u202egnp.exe", "📷", "one\ntwo", "one\r\ntwo", "=x\r", "\n", "\t=1",
	"one\n\ufefftwo", "---", "(1 row)", "{a,b}", "a;b",
}

func TestWrittenFiles(t *testing.T) {
	folders := []*folderv1.Folder{
		{Id: "1", Name: "R&D", Path: "/R&D", Tags: []string{"a,b"}, Metadata: map[string]string{"rank": "=1", "colour": "red"}},
		{Id: "2", Name: "=1 ", Parent: "1", Path: "/R&D/=1 ", Description: "a\r\nb"},
	}
	for format, want := range map[Format]string{
		JSON: "[\n" + `{"id":"1","name":"R&D","parent":null,"description":"","tags":["a,b"],"metadata":{"colour":"red","rank":"=1"}},` + "\n" +
			`{"id":"2","name":"=1 ","parent":"1","description":"a\r\nb","tags":[],"metadata":{}}` + "\n]\n",
		CSV: "\ufeffid,name,parent,description,tags,escaped,metadata\n" + `1,R&D,,,"[""a,b""]",,"{""colour"":""red"",""rank"":""=1""}"` + "\n" +
			`2,'=1 ,1,"""a\r\nb""",,name description,` + "\n",
		Paths: "/R&D\n/R&D/=1 /\n",
	} {
		if got := write(t, format, folders...); got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for _, text := range awkward {
		file := write(t, CSV, &folderv1.Folder{Id: "1", Name: text, Description: text, Tags: []string{text}})
		records, err := csv.NewReader(strings.NewReader(file)).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range records[1] {
			if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(cell)); strings.ContainsRune("=+-@＝", first) {
				t.Errorf("%q is written as the formula %q", text, cell)
			}
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	for _, text := range awkward {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, name, description string) {
		if !utf8.ValidString(name) || !utf8.ValidString(description) || strings.Contains(description, "\x00") {
			t.Skip()
		}
		if blank(name) || strings.ContainsFunc(name, unicode.IsControl) {
			name = "plain"
		}
		folder := &folderv1.Folder{Id: "2", Parent: "1", Name: name, Description: description, Tags: []string{name}, Path: folderpath.Join([]string{name, name})}
		folder.Metadata = map[string]string{name: description}
		for _, format := range []Format{JSON, CSV, Paths} {
			want := &folderv1.ImportEntry{Line: 2, Id: "2", Parent: "1", Name: name, Description: &description, Tags: &folderv1.ImportTags{Values: []string{name}}}
			want.Metadata = &folderv1.ImportMetadata{Values: folder.GetMetadata(), Whole: true}
			if format == Paths {
				want = &folderv1.ImportEntry{Line: 1, Path: folder.GetPath()}
			}
			file := write(t, format, folder)
			if got, report := read(t, file, Options{}); len(got) != 1 || !proto.Equal(got[0], want) {
				t.Errorf("%q came back as %v, want %v\n%s", file, got, want, remarks(report.Problems))
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"directus-export.csv", "directus-rest-page.json"} {
		f.Add(fixture(f, name)[:300], "", uint8(0))
	}
	f.Add("# Title\nA\nA > B\n", " > ", uint8(0))
	f.Add(".\n./a\n./a/b\\c\n", "", uint8(3))
	f.Add("Title\r\nPath;Tags;escaped\r\n/a;[\"x\"];path\r\n", "", uint8(2))
	f.Add(`{"meta":{"total_count":3},"data":[{"name":"a","parent":{"id":"1"},"tags":["x"]},"/b"]}`, "/", uint8(1))
	f.Fuzz(func(t *testing.T, text, separator string, format uint8) {
		entries, report := read(t, text, Options{Format: []Format{"", JSON, CSV, Paths}[format%4], Separator: strings.ToValidUTF8(separator, "")})
		if len(report.Problems) == 0 && report.Rows != int64(len(entries)) {
			t.Fatalf("%d rows gave %d entries and no problem", report.Rows, len(entries))
		}
		lines := int64(strings.Count(text, "\n") + strings.Count(text, "\r") + 1)
		for _, remark := range slices.Concat(report.Problems, report.Notes) {
			if _, err := proto.Marshal(remark); err != nil || remark.GetLine() < 0 || remark.GetLine() > lines {
				t.Fatalf("the remark %v, about %d lines: %v", remark, lines, err)
			}
		}
		for _, entry := range entries {
			if _, err := proto.Marshal(entry); err != nil || entry.GetLine() < 1 || entry.GetLine() > lines {
				t.Fatalf("the entry %v, from %d lines: %v", entry, lines, err)
			}
			if names, err := folderpath.Split(entry.GetPath()); entry.GetPath() != "" && (err != nil || folderpath.Join(names) != entry.GetPath()) {
				t.Fatalf("the path %q is not one that the service takes: %v", entry.GetPath(), err)
			}
		}
	})
}
