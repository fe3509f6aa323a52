package gateway_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/server"
)

type row = map[string]any

// recordedCase is a call and what Directus made of it, or why folderd differs on purpose.
type recordedCase struct {
	Name      string
	Arguments json.RawMessage
	Expect    struct {
		Error   any // a code, or true for any
		Data    []any
		Ordered bool
		Put     []row
		Gone    []string
	}
}

var (
	uuidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	sqlPattern  = regexp.MustCompile("(?i)SQLSTATE|violates|constraint failed|(insert into|delete from|select) [\"`]")
)

func TestRecordedCases(t *testing.T) {
	content, err := os.ReadFile("testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	suite := mcptest.As[struct {
		Fixture []row
		Cases   []recordedCase
	}](t, content)
	fixture := `{"action":"create","data":` + mcptest.JSON(t, suite.Fixture) + `}`

	testdb.Each(t, func(t *testing.T, database string) {
		w := start(t, server.Config{Database: database})
		tree := func(t *testing.T) []any {
			return mcptest.As[[]any](t, w.Must(t, "folders", `{"action":"read","query":{"fields":["id","name","parent"],"limit":-1}}`).Data)
		}
		w.Must(t, "folders", fixture)
		for _, c := range suite.Cases {
			t.Run(c.Name, func(t *testing.T) {
				known := fixture + strings.ToLower(string(c.Arguments))
				got := w.Call(t, "folders", string(c.Arguments))
				c.check(t, got, known)
				if strings.HasPrefix(c.Name, "read") || strings.HasPrefix(c.Name, "filter") {
					return
				}
				after := tree(t)
				if got, want := canonical(t, after, known, false), canonical(t, c.treeAfter(suite.Fixture), known, false); !slices.Equal(got, want) {
					t.Errorf("the tree is\n%v\nwant\n%v", got, want)
				}
				if got.Code == "" {
					var ids []any
					for _, folder := range after {
						ids = append(ids, folder.(row)["id"])
					}
					w.Must(t, "folders", `{"action":"delete","keys":`+mcptest.JSON(t, ids)+`}`)
					w.Must(t, "folders", fixture)
				}
			})
		}
	})
}

func (c *recordedCase) check(t *testing.T, got mcptest.Result, known string) {
	switch want := c.Expect; {
	case want.Error == nil && got.Code != "":
		t.Errorf("refused: %s", got.Text)
	case want.Error == nil:
		if !slices.Equal(canonical(t, mcptest.As[[]any](t, got.Data), known, want.Ordered), canonical(t, want.Data, known, want.Ordered)) {
			t.Errorf("got %s\nwant %s", got.Data, mcptest.JSON(t, want.Data))
		}
	case got.Code == "" || got.Code == "INTERNAL" || sqlPattern.MatchString(got.Error) || (want.Error != true && want.Error != got.Code):
		t.Errorf("got %s, want a clean refusal: %v", got.Text, want.Error)
	}
}

func (c *recordedCase) treeAfter(fixture []row) (tree []any) {
	for _, folder := range fixture {
		replaced := slices.ContainsFunc(c.Expect.Put, func(put row) bool { return put["id"] == folder["id"] })
		if !replaced && !slices.Contains(c.Expect.Gone, folder["id"].(string)) {
			tree = append(tree, folder)
		}
	}
	for _, folder := range c.Expect.Put {
		tree = append(tree, folder)
	}
	return tree
}

// canonical writes rows so that they can be compared, with * for an id that the server chose.
func canonical(t *testing.T, rows []any, known string, ordered bool) (texts []string) {
	for _, r := range rows {
		texts = append(texts, uuidPattern.ReplaceAllStringFunc(mcptest.JSON(t, r), func(id string) string {
			if strings.Contains(known, id) {
				return id
			}
			return "*"
		}))
	}
	if !ordered {
		slices.Sort(texts)
	}
	return texts
}
