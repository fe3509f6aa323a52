package gateway_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testdrive"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// maxReply is the most text that one reply of a tidying job may have.
const maxReply = 3 << 10

type finding struct {
	Kind, Summary string
	Count         int
	Examples      []struct{ Path, Detail string }
	Steps         json.RawMessage
}

func surveyOf(t testing.TB, c mcptest.Client, arguments string) []finding {
	t.Helper()
	return mcptest.As[[]finding](t, c.Must(t, "folder_survey", arguments).Data)
}

// onDrive runs a test on an untidy drive, on both engines. With FOLDERD_TEST_FULL_DRIVE set, the drive has
// 20,000 folders.
func onDrive(t *testing.T, config server.Config, test func(*testing.T, *world)) {
	clients := 40
	if os.Getenv("FOLDERD_TEST_FULL_DRIVE") != "" {
		clients = testdrive.FullSize
	}
	for name, database := range map[string]func(testing.TB) string{"sqlite": testdb.SQLite, "postgres": testdb.Postgres} {
		t.Run(name, func(t *testing.T) {
			config.Database = database(t)
			w := start(t, config)
			w.plant(t, testdrive.Paths(3, clients))
			test(t, w)
		})
	}
}

func (w *world) plant(t testing.TB, paths []string) {
	t.Helper()
	for part := range slices.Chunk(paths, 5000) {
		w.create(t, part...)
	}
}

// mend applies steps in at most two calls, and returns the size of the larger reply.
func (w *world) mend(t *testing.T, steps string) int {
	t.Helper()
	first := w.Call(t, "folder_plan", `{"brief":true,"steps":`+steps+`}`)
	switch first.Code {
	case "":
	case "CONFIRMATION_REQUIRED":
		w.Must(t, "folder_plan", fmt.Sprintf(`{"brief":true,"steps":%s,"confirm":%q}`, steps, first.Confirm))
	default:
		t.Fatalf("%.600s: %s", steps, first.Text)
	}
	return len(first.Text)
}

func (w *world) paths(t *testing.T) (paths []string) {
	t.Helper()
	reply, err := w.rpc.Read(t.Context(), &folderv1.ReadRequest{Limit: new(int32(-1)), Fields: []string{"path"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range reply.GetFolders() {
		paths = append(paths, f.GetPath())
	}
	slices.Sort(paths)
	return paths
}

func matching(paths []string, expression string) []string {
	test := regexp.MustCompile(expression)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !test.MatchString(path) })
}

// mendFinding sends a finding's steps as they are, and checks that a second survey no longer has it.
func (w *world) mendFinding(t *testing.T, root, kind string) {
	t.Helper()
	arguments := fmt.Sprintf(`{"root":%q,"kind":%q}`, root, kind)
	found := surveyOf(t, w.Client, arguments)
	if len(found) != 1 || found[0].Steps == nil {
		t.Fatalf("%s: got %+v, want one finding with steps", kind, found)
	}
	t.Logf("%s: %d places, %d bytes of steps", kind, found[0].Count, len(found[0].Steps))
	w.mend(t, string(found[0].Steps))
	if left := surveyOf(t, w.Client, arguments); len(left) > 0 {
		t.Errorf("%s is left after %.600s: %.900v", kind, found[0].Steps, fmt.Sprint(left[0].Summary, left[0].Examples))
	}
}

func TestASurveysStepsMendItsFindings(t *testing.T) {
	onDrive(t, server.Config{}, func(t *testing.T, w *world) {
		overview := w.Must(t, "folder_survey", `{}`)
		t.Logf("the survey has %d bytes: %s", len(overview.Text), overview.Text)
		found := mcptest.As[[]finding](t, overview.Data)
		if len(found) < 7 || len(overview.Text) > maxReply {
			t.Errorf("got %d findings in %d bytes", len(found), len(overview.Text))
		}
		code := matching(w.paths(t), `^/Engineering/`)
		for _, f := range found {
			w.mendFinding(t, "/", f.Kind)
		}
		if after := matching(w.paths(t), `^/Engineering/`); !slices.Equal(after, code) {
			t.Errorf("a branch that is consistent in its own style became %v", after)
		}
	})
}

func TestWhatASurveyFindsAndLeaves(t *testing.T) {
	var wide []string
	for i := range 210 {
		wide = append(wide, fmt.Sprintf("%c%d", 'a'+i%7, i))
	}
	cases := []struct{ kind, tree, want string }{
		{"duplicates", "Logos|Logos (1)/a|C++|C#|Part (1)|Part (2)", "C#|C++|Logos|Logos/a|Part (1)|Part (2)"},
		{"dates", "2024-01-05|25.12.2023 Party|3.4.2024|v/1.2.10|v/1.2.11|No 12345678",
			"2023-12-25 Party|2024-01-05|2024-04-03|No 12345678|v|v/1.2.10|v/1.2.11"},
		{"dates", "2024-01-05|25.12.2023|7.3.24|Release 1.2.10|Talk 2024-01-05|Talk 8.3.24",
			"2023-12-25|2024-01-05|2024-03-07|Release 1.2.10|Talk 2024-01-05|Talk 2024-03-08"},
		{"months", "2024/Jan|2024/January/a|2024/2|People/May|People/Bo|Weeks 2024/1|Weeks 2024/40",
			"2024|2024/01 January|2024/01 January/a|2024/02 February|People|People/Bo|People/May|" +
				"Weeks 2024|Weeks 2024/1|Weeks 2024/40"},
		{"months", "2024/01|2024/02|2024/03|2024/Apr", "2024|2024/01|2024/02|2024/03|2024/04"},
		{"case", "Board|HR|annual_report|PRESS KIT|example.com|IMG_0042|Code/src|Code/lib",
			"Annual Report|Board|Code|Code/lib|Code/src|HR|IMG_0042|Press Kit|example.com"},
		{"names", "Q1: plan?|CON|Pаyroll|Москва|Мoсква 2", "CON_|Payroll|Q1 - plan|Москва|Москва 2"},
		{"chains", "A/x/y/z/1a|A/x/y/z/2a|B/B|C/2024/March|D/one", "A|A/1a|A/2a|B|C|C/2024|C/2024/March|D|D/one"},
		{"chains", "A/Art/Drafts|B/Art|B/Brief|C/x/y", "A|A/Art|A/Art/Drafts|B|B/Art|B/Brief|C"},
		{"chains", "A/Art/Drafts/Old|A/Brief|B/Art/Drafts|B/Art/Final|B/Brief|C/x/y",
			"A|A/Art|A/Art/Drafts|A/Art/Drafts/Old|A/Brief|B|B/Art|B/Art/Drafts|B/Art/Final|B/Brief|C"},
		{"missing", "a/Docs/own|b/Docs/own|c/docs_|d|e/Docs|Photos/2024",
			"Photos|Photos/2024|a|a/Docs|a/Docs/own|b|b/Docs|b/Docs/own|c|c/docs_|d|d/Docs|e|e/Docs"},
		{"names", "Rating */a|Rating **/b|???/c|***/d|What|What?/e|What 2|5*3|5-3|Acme Inc|Acme Inc./f|Pаy/g|Pay?/h",
			"5-3|5_3 2|Acme Inc|Acme Inc/f|Pay|Pay 2|Pay 2/g|Pay/h|Rating|Rating 2|Rating 2/b|Rating/a|" +
				"What|What 2|What 3|What 3/e|_|_ 2|_ 2/c|_/d"},
		{"dates", "2019-02-01|25.03.2019|10.1.12.20|2019.10.2.3|Week 12 March 2021|Review 12 March 2021|Order 20190312",
			"10.1.12.20|2019-02-01|2019-03-25|2019.10.2.3|Order 20190312|Review 2021-03-12|Week 12 March 2021"},
		{"dates", "2019-02-01|AB 20190312|AB 20190345|Lot 12 May 2021|Lot 45 May 2021|Scan 20190312|No 20190312|No 2019-03-01",
			"2019-02-01|AB 20190312|AB 20190345|Lot 12 May 2021|Lot 45 May 2021|No 2019-03-01|No 2019-03-12|Scan 2019-03-12"},
		{"dates", "2019-02-01|31Jan2019|30_Jan_2019|2019-Jan-29|28-Jan-19|Jan27 2019|1st of May 2019|26. 1. 2019|7Mar19",
			"2019-01-26|2019-01-27|2019-01-28|2019-01-29|2019-01-30|2019-01-31|2019-02-01|2019-03-07|2019-05-01"},
		{"months", "Issue/2023/1|Issue/2023/2|Issue/2023/3|F/2024/Jan|F/2024/February",
			"F|F/2024|F/2024/01 January|F/2024/02 February|Issue|Issue/2023|Issue/2023/1|Issue/2023/2|Issue/2023/3"},
		{"months", "2023/Jan 2023|2023/February 2023|2023/2023-04|2023/May-23|2024/2024-01|2024/2024-02",
			"2023|2023/01 January|2023/02 February|2023/04 April|2023/05 May|2024|2024/2024-01|2024/2024-02"},
		{"months", "F/Jan 2023|F/January 2024|F/2024-03|F/May|2023/May-23|2023/May-24|2023/June|2023/Jul",
			"2023|2023/06 June|2023/07 July|2023/May-23|2023/May-24|F|F/2023-01|F/2024-01|F/2024-03|F/May"},
		{"case", "Acme|Bolt|Cedar|AT&T|AT&T_FAQ|ACME-2024-XL|UNICEF|ZALANDO|UNESCO GRANTS|INVOICES|SALES|Old Sales",
			"ACME-2024-XL|AT&T|AT&T FAQ|Acme|Bolt|Cedar|Invoices|Old Sales|Sales|UNESCO Grants|UNICEF|ZALANDO"},
		{"case", "Letters|Notes|CON_|NUL_.txt|old_notes", "CON_|Letters|NUL_.txt|Notes|Old Notes"},
		{"dates", "2024-03-07|25.03.2024|2024.3.9|v2023.10.15|Unity 2021.3.12|Talk 2024.11.12|Talk 2024.3.7",
			"2024-03-07|2024-03-09|2024-03-25|Talk 2024-03-07|Talk 2024-11-12|Unity 2021.3.12|v2023.10.15"},
		{"empty", "Held/Bare|Bare/Inner", "Held"},
		{"wide", "A|" + strings.Join(wide, "|"), ""},
	}
	w := start(t, server.Config{})
	for i, c := range cases {
		root := fmt.Sprintf("/{root} *%d", i)
		w.create(t, strings.Split(root+"/"+strings.ReplaceAll(c.tree, "|", "|"+root+"/"), "|")...)
		if c.kind == "empty" {
			hold := &folderv1.FolderHold{Folder: root + "/Held", Holder: "files", Count: 3}
			if _, err := w.rpc.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{hold}}); err != nil {
				t.Fatal(err)
			}
		}
		w.mendFinding(t, root, c.kind)
		got := strings.ReplaceAll(strings.Join(matching(w.paths(t), "^"+regexp.QuoteMeta(root+"/")), "|"), root+"/", "")
		if c.want != "" && got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.kind, got, c.want)
		}
	}
}

func TestASurveyTakesNoOrdinaryFolderForABucket(t *testing.T) {
	w := start(t, server.Config{})
	paths := []string{"/Clients/X/Invoices", "/Clients/Xeno", "/Clients/A/Acme"}
	for i := range 210 {
		paths = append(paths, fmt.Sprintf("/Clients/%c%d", 'a'+i%7, i))
	}
	w.create(t, paths...)
	w.mendFinding(t, "/Clients", "wide")
	got := strings.Join(matching(w.paths(t), `/X|/Acme|/a0`), " ")
	if got != "/Clients/A/Acme /Clients/A/a0 /Clients/X /Clients/X/Invoices /Clients/Xeno" {
		t.Errorf("got %s", got)
	}
}

func TestASurveyFillsLikeGapsInManyBranchesWithOneStep(t *testing.T) {
	w := start(t, server.Config{})
	// These fit the step's pattern, but nothing is missing in them.
	others := []string{"/Wards/Cafe/Rotas/Menu", "/Wards/Cafe/Rotas/Menu/Soups", "/Wards/Ward 0/Plans/Team 0"}
	paths := slices.Clone(others)
	for ward := range 150 {
		paths = append(paths, fmt.Sprintf("/Wards/Ward %d/Rotas/Team 0", ward))
		for team := 1; team < 4; team++ {
			rota := fmt.Sprintf("/Wards/Ward %d/Rotas/Team %d", ward, team)
			paths = append(paths, rota+"/Days", rota+"/Nights")
		}
	}
	w.create(t, paths...)
	if reply := w.Must(t, "folder_survey", `{"kind":"missing"}`); len(reply.Text) > maxReply {
		t.Errorf("the finding has %d bytes", len(reply.Text))
	}
	// A user who sees only the names of the folders above its grants gets steps that work too.
	w.rpc.Grant(t, "ann", "/Wards/Ward 1/Rotas", canRead, folderv1.Action_ACTION_CREATE)
	ann := w.user(t, "ann", "/Wards/Ward 2/Rotas", canRead, folderv1.Action_ACTION_CREATE)
	ann.Must(t, "folder_plan", fmt.Sprintf(`{"steps":%s}`, surveyOf(t, ann, `{"kind":"missing"}`)[0].Steps))
	ann.Expect(t, "folder_survey", `{"kind":"missing"}`, `[]`)

	w.mendFinding(t, "/", "missing")
	after := w.paths(t)
	if made := matching(after, `/Rotas/Team 0/(Days|Nights)$`); len(made) != 300 {
		t.Errorf("the steps made %d folders, want 300", len(made))
	}
	if got := matching(after, `/Menu|/Plans/`); !slices.Equal(got, others) {
		t.Errorf("the other folders became %v", got)
	}
}

func TestASurveyGuessesNoOrderOfDayAndMonth(t *testing.T) {
	w := start(t, server.Config{})
	w.create(t, "/2024-01-05", "/25.12.2023", "/12.25.2022", "/3.4.2024")
	w.mend(t, string(surveyOf(t, w.Client, `{"kind":"dates"}`)[0].Steps))
	if got := strings.Join(w.paths(t), " "); got != "/2022-12-25 /2023-12-25 /2024-01-05 /3.4.2024" {
		t.Errorf("got %s", got)
	}
}

func TestASurveySeesOnlyWhatItsCallerMayRead(t *testing.T) {
	w := start(t, server.Config{})
	w.create(t, "/Team/Ours/Logos", "/Team/Ours/Logos (1)", "/Team/Ours (1)/secret?", "/Other/secret", "/Other/secret (1)")
	ann := w.user(t, "ann", "/Team/Ours", canRead)
	result := ann.Must(t, "folder_survey", `{}`)
	found := mcptest.As[[]finding](t, result.Data)
	if len(found) != 1 || found[0].Count != 1 || strings.Contains(result.Text, "secret") || !strings.Contains(result.Note, " 3 folders") {
		t.Errorf("got %s", result.Text)
	}
	w.user(t, "eve", "").Expect(t, "folder_survey", `{}`, `[]`)

	w.Must(t, "folder_plan", `{"draft":"tidy","steps":[{"action":"merge","from":"/**","similar":true}]}`)
	w.Expect(t, "folder_survey", `{"draft":"tidy","kind":"duplicates"}`, `[]`)
}

func TestASurveyFindsLooseFiles(t *testing.T) {
	w := start(t, server.Config{})
	ids := w.create(t, "/Uploads", "/Few")
	request := &folderv1.PutFilesRequest{Holder: "files"}
	for i, home := range slices.Concat([]string{"", "", ids[1]}, slices.Repeat(ids[:1], 501)) {
		request.Files = append(request.Files, &folderv1.FileReport{Id: fmt.Sprint(i), Name: "scan.pdf", Folder: home})
	}
	if _, err := w.rpc.PutFiles(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	found := surveyOf(t, w.Client, `{}`)
	if len(found) != 1 || fmt.Sprint(found[0].Examples) != "[{/ 2 files} {/Uploads 501 files}]" {
		t.Errorf("got %+v", found)
	}
}

func TestASurveyPagesAFinding(t *testing.T) {
	w := start(t, server.Config{})
	var paths []string
	for i := range 70 {
		paths = append(paths, fmt.Sprintf("/%d/%d?", i%3, i))
	}
	w.create(t, paths...)
	var listed []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := w.Must(t, "folder_survey", fmt.Sprintf(`{"kind":"names","cursor":%q}`, cursor))
		for _, example := range mcptest.As[[]finding](t, page.Data)[0].Examples {
			listed = append(listed, example.Path)
		}
		cursor = page.NextCursor
	}
	if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(paths))) {
		t.Errorf("the pages list %v", listed)
	}
}

func TestASurveyOfATidyTreeFindsNextToNothing(t *testing.T) {
	if os.Getenv("FOLDERD_TEST_TAXONOMY") == "" {
		t.Skip("FOLDERD_TEST_TAXONOMY names no taxonomy, and the generated one is not tidy")
	}
	w := start(t, server.Config{})
	paths := taxonomy(t)
	w.plant(t, paths)
	result, places := w.Must(t, "folder_survey", `{}`), 0
	for _, f := range mcptest.As[[]finding](t, result.Data) {
		places += f.Count
	}
	if t.Log(result.Text); places > len(paths)/200 {
		t.Errorf("it finds %d places in %d folders", places, len(paths))
	}
}

func TestEachTidyingJobTakesAtMostTwoCalls(t *testing.T) {
	// Before a job, untidy matches some path. Afterwards it matches none, and tidy matches some.
	jobs := []struct{ name, step, untidy, tidy string }{
		{"archive what is idle",
			`"action":"move","from":"/Projects/*/*","to":"/Archive/","query":{"filter":{"last_activity":{"_lt":"$NOW(-1 year)"}}}`,
			`^/Projects/[^/]*/.* [1-9]\d*$`, `^/Projects/Portfolio 0/Project Bakery 0$`},
		{"near-duplicates", `"action":"merge","from":"/**","similar":true`, `Invoices \(1\)|Copy of|Invoices_`, `/Invoices/Paid$`},
		{"months", `"action":"move","from":"/Finance/{o}/{y}/{m}","to":"/Finance/{o}/{y}/{m|month} {m|month_name}"`,
			`^/Finance/.*/\d{4}/[^ ]*$`, `/2019/01 January$`},
		{"dates", `"action":"move","from":"/Meetings/{t}/{n:.*[.].*}","to":"/Meetings/{t}/{n|date(\"DMY\")}"},
			{"action":"move","from":"/Meetings/{t}/{n}","to":"/Meetings/{t}/{n|date(\"MDY\")}"`,
			`^/Meetings/[^/]*/(\D|\d{1,3}\D|\d{5})`, `/2019-02-01 Meeting$`},
		{"Title Case", `"action":"move","from":"/{p:**}/{n}","to":"/{p}/{n|replace(\"_\",\" \")|title}","except":["/Sales"]`,
			`^/Clients/.*(_|CALL|call)`, `^/Sales/.*/open_deals$`},
		{"names for Windows", `"action":"move","from":"/{p:**}/{n}","to":"/{p}/{n|safe}"`, `[:?]`, `/Re - Renewal$`},
		{"chains", `"action":"merge","from":"/Clients/{c}/Scans/{p:**}/{n}","to":"/Clients/{c}/Scans/{p}",
			"query":{"filter":{"parent":{"child_count":{"_eq":1}}}}`, `/Scans/`, `/Scans$`},
		{"template", `"action":"copy","from":"/Templates/Project","into":"/Projects/*/*"`, ``, `Bakery 0/Budget$`},
		{"buckets", `"action":"move","from":"/Clients/{n}","to":"/Clients/{n|ascii|first(1)|upper}/"`,
			`^/Clients/[^/]{2}`, `^/Clients/E/Élan`},
		{"a series", `"action":"move","from":"/Finance/{n}","to":"/Finance/{#|pad(2)} {n}"`, `^/Finance/O`, `^/Finance/02 Office 1$`},
	}
	var later atomic.Int64
	clock := func() time.Time { return time.Now().Add(time.Duration(later.Load()) - 2*365*24*time.Hour) }
	onDrive(t, server.Config{Clock: clock}, func(t *testing.T, w *world) {
		later.Store(int64(2 * 365 * 24 * time.Hour))
		defer later.Store(0)
		// This project's only activity is that it has just lost a subfolder.
		w.Must(t, "folder_plan", `{"steps":[{"action":"delete","from":"/Projects/*/Project Bakery 0/*"}]}`)
		for _, job := range jobs {
			before := w.paths(t)
			size := w.mend(t, "[{"+job.step+"}]")
			after := w.paths(t)
			t.Logf("%s: %d folders, a reply of %d bytes", job.name, len(before), size)
			if job.untidy != "" && (len(matching(before, job.untidy)) == 0 || len(matching(after, job.untidy)) > 0) {
				t.Errorf("%s: %d untidy paths became %.300v", job.name, len(matching(before, job.untidy)), matching(after, job.untidy))
			}
			if len(matching(after, job.tidy)) == 0 || size > maxReply {
				t.Errorf("%s: no path matches %s, or the reply has %d bytes", job.name, job.tidy, size)
			}
		}
	})
}

// BenchmarkSurvey compares a survey with an export of the same drive.
func BenchmarkSurvey(b *testing.B) {
	for name, database := range map[string]func(testing.TB) string{"sqlite": testdb.SQLite, "postgres": testdb.Postgres} {
		w := start(b, server.Config{Database: database(b)})
		w.plant(b, testdrive.Paths(3, testdrive.FullSize))
		b.Run(name+"/survey", func(b *testing.B) {
			for b.Loop() {
				if _, err := w.rpc.Survey(b.Context(), &folderv1.SurveyRequest{}); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/export", func(b *testing.B) {
			for b.Loop() {
				stream, err := w.rpc.Export(b.Context(), &folderv1.ExportRequest{})
				for err == nil {
					_, err = stream.Receive()
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestASurveyLeavesSourceCodeAlone(t *testing.T) {
	w := start(t, server.Config{})
	paths := strings.Fields(`.git/refs/heads src/main/java/com/acme lib/net/http Docs/Guide node_modules/left_pad
		node_modules/left-pad node_modules/a/lib node_modules/b/lib node_modules/c/lib node_modules/d/lib
		node_modules/Big_One/lib src/db/20190312 Tool.app/Contents/MacOS`)
	for i := range 210 {
		paths = append(paths, fmt.Sprintf(".git/objects/%02x", i))
	}
	for i, path := range paths {
		paths[i] = "/App/" + path
	}
	w.create(t, append(paths, "/A/x/y", "/B/Logos", "/B/Logos (1)", "/B/old_news", "/B/2019-01-01", "/B/25.03.2019")...)
	hold := &folderv1.FolderHold{Folder: "/App/Docs/Guide", Holder: "files", Count: 3}
	if _, err := w.rpc.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{hold}}); err != nil {
		t.Fatal(err)
	}
	code := matching(w.paths(t), `^/App/`)
	for _, kind := range []string{"chains", "duplicates", "case", "dates", "empty"} {
		w.mendFinding(t, "/", kind)
		if after := matching(w.paths(t), `^/App/`); !slices.Equal(after, code) {
			t.Errorf("the steps of %s change the code", kind)
			code = after
		}
	}
	w.Expect(t, "folder_survey", `{}`, `[]`)
	w.Expect(t, "folder_survey", `{"root":"/App/src/main"}`, `[]`)
}

func TestASurveyTakesTheOrderOfDayAndMonthFromLikeFolders(t *testing.T) {
	w := start(t, server.Config{})
	paths := strings.Fields(`/2019-02-01 /UK/2019/25-03-2019 /UK/2020/03-04-2020 /US/03-04-2019 /CA/03-25-2019
		/CA/03-04-2019 /DE/New/3.4.2019 /Other/3.4.2019`)
	for i := range 10 {
		paths = append(paths, fmt.Sprintf("/DE/%c/25.3.2019", 'a'+i))
	}
	w.create(t, paths...)
	found := surveyOf(t, w.Client, `{"kind":"dates"}`)[0]
	w.mend(t, string(found.Steps))
	got := strings.Join(matching(w.paths(t), `[-.]0?[34][-.]0?[34]|/0?3.0?4`), " ")
	want := "/CA/2019-03-04 /DE/New/2019-04-03 /Other/3.4.2019 /UK/2020/2020-04-03 /US/03-04-2019"
	if got != want || !strings.Contains(found.Summary, "For 3, the order of day and month is inferred") {
		t.Errorf("got %s after %q", got, found.Summary)
	}
}

func TestASurveyPutsDatedChildrenIntoYears(t *testing.T) {
	w := start(t, server.Config{})
	paths := []string{"/Years/Misc", "/Months/Misc"}
	for i := range 220 {
		word, first := []string{"Notes ", "Review "}[i%2], time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC)
		paths = append(paths, "/Years/"+word+first.AddDate(0, 0, 3*i).Format(time.DateOnly),
			"/Months/"+word+first.AddDate(0, 0, i).Format(time.DateOnly))
	}
	w.create(t, paths...)
	w.mendFinding(t, "/", "wide")
	got := strings.Join(matching(w.paths(t), `Misc|2019-01-01`), "|")
	if got != "/Months/2019-01/Notes 2019-01-01|/Months/Misc|/Years/2019/Notes 2019-01-01|/Years/Misc" {
		t.Errorf("got %s", got)
	}
}

func TestASurveyFillsManyGapsInFewBytes(t *testing.T) {
	w := start(t, server.Config{})
	paths := []string{"/Projects/Odd/brief_", "/Projects/Photos/2019"}
	for i := range 100 { // No project has all that is expected, or nothing else.
		for j, child := range []string{"Brief", "Design/Drafts", "Build", "Billing"} {
			if j != i%4 {
				paths = append(paths, fmt.Sprintf("/Projects/%d/%s", i, child))
			}
		}
		paths = append(paths, fmt.Sprintf("/Projects/%d/Own %[1]d", i))
	}
	for i := range 16 { // Half of these have Paid, and only by chance do most of the first team's.
		paths = append(paths, fmt.Sprintf("/Bills/%d/%d/Scans", i/4, i))
		if i < 3 || i%4 < 2 {
			paths = append(paths, fmt.Sprintf("/Bills/%d/%d/Paid", i/4, i))
		}
	}
	w.create(t, paths...)
	before := len(w.paths(t))
	if size := len(w.Must(t, "folder_survey", `{"kind":"missing"}`).Text); size > maxReply {
		t.Errorf("the reply has %d bytes", size)
	}
	w.mendFinding(t, "/", "missing")
	if made := len(w.paths(t)) - before; made != 103 {
		t.Errorf("the steps made %d folders, want one for each project and three for Odd", made)
	}
}
