package gateway_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// shelf is a folder of the untidy library, before it is stored.
type shelf struct {
	id, parent, name, path string
	files                  int64
	tags                   []string
}

// library is 3,200 folders as they pile up over years: a client tree, an older one that overlaps
// it in other spellings, duplicate siblings, a flat heap of uploads, and many empty branches.
type library []*shelf

func untidyLibrary() library {
	random := rand.New(rand.NewPCG(13, 13))
	var all library
	add := func(parent *shelf, name string, files int) *shelf {
		s := &shelf{id: fmt.Sprintf("01a2aec9-0000-7000-8000-%012d", len(all)+1), name: name, path: "/" + name, files: int64(files)}
		if parent != nil {
			s.parent, s.path = parent.id, parent.path+s.path
		}
		all = append(all, s)
		return s
	}
	sometimes := func() int { return random.IntN(2) * random.IntN(60) }
	clients, old, uploads, templates := add(nil, "Clients", 0), add(nil, "clients (old)", 0), add(nil, "Uploads", 0), add(nil, "Templates", 0)
	parts := []string{"Contracts", "Invoices", "Photos"}
	template := add(add(templates, "Client", 0), "YYYY", 0)
	for _, part := range parts {
		add(template, part, 0)
	}
	for i := range 60 {
		name := strings.Fields("Aurora Boreal Cobalt Driftwood Ember Fjord Granite Harbour Indigo Juniper")[i%10] + " " +
			strings.Fields("Bakery Cycles Dental Foods Logistics Textiles")[i/10]
		client := add(clients, name, 0)
		for year := 2019; year <= 2024; year++ {
			folder, used := add(client, fmt.Sprint(year), 0), min(random.IntN(4), 1)
			for _, part := range parts {
				add(folder, part, used*sometimes()).tags = []string{"client"}
			}
			if year == 2024 && i%4 == 0 {
				add(add(folder, "Photos", 3), "Raw", 5)
			}
		}
		if i%2 == 0 {
			twin := add(old, []string{strings.ToLower(name), name + " ", strings.ToUpper(name)}[i%3], 0)
			add(add(twin, "2018", 0), "Invoices", 1+sometimes())
			add(add(twin, "2019", 0), "contracts", 1+sometimes())
		}
	}
	for i := range 1200 {
		add(uploads, fmt.Sprintf("IMG_%d-%02d-%04d", 2019+i%6, 1+i/6%12, i), 1+random.IntN(9))
	}
	scans := add(nil, "Scans", 0)
	for i := 0; len(all) < 3200; i++ {
		add(scans, fmt.Sprintf("Batch %d", i), sometimes())
	}
	return all
}

func (l library) store(t *testing.T, w *world) {
	t.Helper()
	create, holds := &folderv1.CreateRequest{Brief: new(true)}, &folderv1.SetHoldsRequest{}
	for _, s := range l {
		create.Folders = append(create.Folders, &folderv1.NewFolder{Id: s.id, Parent: s.parent, Name: s.name, Tags: s.tags})
		if s.files > 0 {
			holds.Holds = append(holds.Holds, &folderv1.FolderHold{Folder: s.id, Holder: "files", Count: s.files, FollowsMerges: true})
		}
	}
	if _, err := w.rpc.Create(t.Context(), create); err != nil {
		t.Fatal(err)
	}
	if _, err := w.rpc.SetHolds(t.Context(), holds); err != nil {
		t.Fatal(err)
	}
}

// totals returns the number of folders and files below each path.
func (l library) totals() (folders, files map[string]int64) {
	folders, files = map[string]int64{}, map[string]int64{}
	for _, s := range l {
		files[s.path] += s.files
		for path := parentOf(s.path); path != ""; path = parentOf(path) {
			folders[path]++
			files[path] += s.files
		}
	}
	return folders, files
}

func parentOf(path string) string { return path[:strings.LastIndex(path, "/")] }

// listing says what is at each path: how many folders, with how many files and which tags in all.
type listing map[string]place

type place struct {
	folders int
	files   int64
	tags    string
}

// expect returns the listing that results if each folder goes where edit puts it. One whose path
// edit empties is gone, and missing ancestors are made.
func (l library) expect(edit func(s *shelf)) listing {
	all := listing{}
	for _, original := range l {
		s := *original
		edit(&s)
		if s.path != "" {
			all.add(s.path, s.files, s.tags)
		}
	}
	for _, path := range slices.Collect(maps.Keys(all)) {
		for path = parentOf(path); path != "" && all[path].folders == 0; path = parentOf(path) {
			all.add(path, 0, nil)
		}
	}
	return all
}

func (l listing) add(path string, files int64, tags []string) {
	p := l[path]
	l[path] = place{p.folders + 1, p.files + files, max(p.tags, strings.Join(tags, ","))}
}

// merged makes one folder of all those at each path for which keep is false.
func (l listing) merged(keep func(path string) bool) listing {
	for path, p := range l {
		if !keep(path) {
			l[path] = place{1, p.files, p.tags}
		}
	}
	return l
}

func listingOf(t *testing.T, w *world) (listing, string) {
	t.Helper()
	result := w.Must(t, "folders", `{"action":"read","query":{"fields":"*,path,holds,merged_ids","limit":-1}}`)
	all := listing{}
	for _, f := range mcptest.As[[]struct {
		Path  string
		Tags  []string
		Holds []struct{ Count int64 }
	}](t, result.Data) {
		var files int64
		for _, hold := range f.Holds {
			files += hold.Count
		}
		all.add(f.Path, files, f.Tags)
	}
	return all, result.Text
}

// job is one thing that a librarian asks for, as a plan, with the tree that it should leave.
type job struct {
	name, steps string
	want        listing
}

func (l library) jobs() []job {
	rewrite := func(pattern, replacement string) func(*shelf) {
		expression := regexp.MustCompile(pattern)
		return func(s *shelf) { s.path = expression.ReplaceAllString(s.path, replacement) }
	}
	spelling := map[string]string{}
	for _, s := range l {
		spelling[strings.ToLower(s.path)] = s.path
	}
	files := map[string]int64{} // by id, since duplicates share a path
	for _, s := range slices.Backward(l) {
		files[s.id] += s.files
		files[s.parent] += files[s.id]
	}
	copied := l.expect(func(*shelf) {})
	var copies []string
	for _, client := range []string{"Aurora Bakery", "Boreal Bakery", "Cobalt Bakery"} {
		copies = append(copies, `{"action":"copy","from":"/Templates/Client/YYYY","to":"/Clients/`+client+`/2027"}`)
		for _, part := range []string{"", "/Contracts", "/Invoices", "/Photos"} {
			copied.add("/Clients/"+client+"/2027"+part, 0, nil)
		}
	}
	return []job{
		{"merge the old tree", `{"action":"merge","from":"/clients (old)","to":"/Clients"}`, l.expect(func(s *shelf) {
			if rest, isOld := strings.CutPrefix(s.path, "/clients (old)"); isOld {
				s.path = "/Clients"
				for name := range strings.SplitSeq(rest, "/") {
					if name != "" {
						s.path = cmp.Or(spelling[strings.ToLower(s.path+"/"+strings.TrimSpace(name))], s.path+"/"+name)
					}
				}
			}
		}).merged(func(path string) bool { return strings.HasSuffix(path, "/2024/Photos") })},
		{"merge duplicates", `{"action":"merge","from":"/Clients/**"}`, l.expect(func(*shelf) {}).merged(func(string) bool { return false })},
		{"file uploads", `{"action":"move","from":"/Uploads/IMG_{y}-{m}-{rest}","to":"/Uploads/{y}/{m}/"}`,
			l.expect(rewrite(`^/Uploads/(IMG_(\d+)-(\d+)-)`, "/Uploads/$2/$3/$1"))},
		{"drop a prefix", `{"action":"move","from":"/Uploads/IMG_{rest}","to":"/Uploads/{rest}"}`, l.expect(rewrite(`^/Uploads/IMG_`, "/Uploads/"))},
		{"copy a template", strings.Join(copies, ","), copied},
		{"prune", `{"action":"delete","from":"/Clients/**","query":{"filter":{"total_holds":{"_eq":0}}}}`, l.expect(func(s *shelf) {
			if strings.HasPrefix(s.path, "/Clients/") && files[s.id] == 0 {
				s.path = ""
			}
		})},
		{"add a tag", `{"action":"update","from":"/Clients/**/Contracts","data":[{"add_tags":["legal"]}]}`, l.expect(func(s *shelf) {
			if strings.HasPrefix(s.path, "/Clients/") && s.name == "Contracts" {
				s.tags = []string{"client", "legal"}
			}
		})},
		{"archive two years", `{"action":"move","from":"/Clients/{client}/{year:2019|2020}","to":"/Archive/{client}/"}`,
			l.expect(rewrite(`^/Clients/([^/]+/(2019|2020))`, "/Archive/$1"))},
	}
}

// small makes a call that must be under 1 KB in and 2 KB out. Out is the whole result, except for a
// dry run. There it is the text that a model reads, without its second copy in structuredContent.
func (a agent) small(t *testing.T, tool, arguments string) mcptest.Result {
	t.Helper()
	result := a.call(t, tool, mcptest.As[row](t, []byte(arguments)))
	t.Logf("%s: %d bytes in, %d of text out, %d in all %s", tool, len(arguments), len(result.Text), result.Size, result.Code)
	out := result.Size
	if result.Preview != nil && result.Code == "" {
		out = len(result.Text)
	}
	if len(arguments) >= 1000 || out >= 2000 {
		t.Errorf("%s is too long: %s", arguments, result.Text)
	}
	return result
}

// confirmed makes a small call, and repeats it with confirm if it is asked to.
func (a agent) confirmed(t *testing.T, tool, members string) mcptest.Result {
	t.Helper()
	result := a.small(t, tool, `{`+members+`}`)
	if result.Code != "" {
		result = a.small(t, tool, `{`+members+`,"confirm":"`+result.Confirm+`"}`)
	}
	if !strings.HasPrefix(result.Text, `{"change":"`) {
		t.Fatalf("%s gave %s", members, result.Text)
	}
	return result
}

func TestTidyingALibrary(t *testing.T) {
	shelves := untidyLibrary()
	testdb.EachInSoak(t, func(t *testing.T, database string) {
		w := start(t, server.Config{Database: database})
		shelves.store(t, w)
		a := agent{w, definitions(t, w.Client)}
		t.Run("questions", func(t *testing.T) { askAbout(t, a, shelves) })

		_, before := listingOf(t, w)
		for _, job := range shelves.jobs() {
			t.Run(job.name, func(t *testing.T) {
				previewed := a.small(t, "folder_plan", `{"dry_run":true,"steps":[`+job.steps+`]}`)
				done := a.confirmed(t, "folder_plan", `"steps":[`+job.steps+`]`)
				if string(done.Counts) != string(previewed.Counts) {
					t.Errorf("the dry run counted %s, and the real one %s", previewed.Counts, done.Counts)
				}
				got, _ := listingOf(t, w)
				if !maps.Equal(got, job.want) {
					t.Errorf("the tree is not as expected: %s", firstDifference(got, job.want))
				}
				a.confirmed(t, "folder_undo", `"brief":true,"change":"`+done.Change+`"`)
				if _, after := listingOf(t, w); after != before {
					t.Fatal("the undo did not restore the tree exactly")
				}
			})
		}
	})
}

func firstDifference(got, want listing) string {
	for _, path := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want)))) {
		if got[path] != want[path] {
			return fmt.Sprintf("%q has %v, want %v", path, got[path], want[path])
		}
	}
	return ""
}

func askAbout(t *testing.T, a agent, shelves library) {
	folders, files := shelves.totals()
	outline := mcptest.As[string](t, a.small(t, "folder_tree", `{"depth":1,"totals":true}`).Data)
	var clients, found []string
	for _, s := range shelves {
		switch {
		case s.parent == "":
			if want := fmt.Sprintf("[total: %d folders below, holds %d]", folders[s.path], files[s.path]); !strings.Contains(outline, want) {
				t.Errorf("%s lacks %s for %s", outline, want, s.path)
			}
		case parentOf(s.path) == "/Clients":
			clients = append(clients, s.path)
		case strings.HasPrefix(s.path, "/Clients/Aurora ") && strings.HasSuffix(s.path, "/2023/Invoices"):
			found = append(found, s.path)
		}
	}

	slices.SortStableFunc(clients, func(a, b string) int { return cmp.Compare(files[b], files[a]) })
	var fullest []row
	for _, path := range clients[:3] {
		fullest = append(fullest, row{"path": path, "total_holds": files[path]})
	}
	got := a.small(t, "folders", `{"action":"read","query":{"filter":{"parent":"/Clients"},"sort":["-total_holds"],"fields":["path","total_holds"],"limit":3}}`)
	if !mcptest.Equal(t, string(got.Data), mcptest.JSON(t, fullest)) {
		t.Errorf("the fullest are %s, want %v", got.Data, fullest)
	}

	got = a.small(t, "folders", `{"action":"read","query":{"filter":{"path":{"_glob":"/Clients/aurora*/2023/Inv*"}},"fields":["path"]}}`)
	if slices.Sort(found); len(found) != 6 || !slices.Equal(pathsIn(t, got), found) {
		t.Errorf("the pattern found %s, want %q", got.Data, found)
	}
}
