package directus

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Whatever the JSON, the parser gives a filter that can be sent, the same each time, or a refusal.
func FuzzFilter(f *testing.F) {
	for _, seed := range []string{
		`{"name":{"_icontains":20,"_nin":["a",null]},"parent":null}`,
		`{"_or":[{},{"parent":{"parent":{"_or":[{"name":"a"},{"_null":"true"}]}}}],"_and":[]}`,
		`{"$FOLLOW(directus_folders,parent)":{"_none":{"children":{"_empty":false}}}}`,
		`{"created_at":{"_between":["$NOW(-7 days)","2026-01-31"]},"created_by":"$CURRENT_USER"}`,
		`{"depth":{"_in":"1, 2e0"},"path":{"_under":"/a\\/b"},"type":"files","tags":{"_contains":true}}`,
		`{"metadata":{"rank":{"_in":[1,2]}},"metadata.a.b":null,"path":{"_glob":"/a/**"},"name":{"_words":"a b"}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := jsonvalue.Decode([]byte(text))
		object, ok := value.(map[string]any)
		if !ok {
			t.Skip()
		}
		s := scope{user: "ann"}
		filter, err := s.object(object)
		if err != nil {
			if !fault.InvalidQuery.Is(err) && !fault.LimitExceeded.Is(err) {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		if _, err := proto.Marshal(filter); err != nil {
			t.Fatal(err)
		}
		if again, _ := s.object(object); !proto.Equal(filter, again) {
			t.Fatalf("first %v, then %v", filter, again)
		}
	})
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"$NOW":                        "0s",
		"$NOW(-7 days)":               "-168h0m0s",
		"$NOW(+2 hours)":              "2h0m0s",
		"$NOW(- 90m)":                 "-1h30m0s",
		"$NOW(-1 month)":              "-730h30m0s",
		"2026-01-31":                  "2026-01-31T00:00:00Z",
		"2026-01-31T09:00:00":         "2026-01-31T09:00:00Z",
		"2026-01-31T09:00:00.5+02:00": "2026-01-31T07:00:00.5Z",
		"$NOW(-5 ms)":                 "",
		"$NOW(300 years)":             "",
		"yesterday":                   "",
	} {
		var got string
		if distance, ok := parseFromNow(text); ok {
			got = distance.String()
		} else if parsed, ok := parseTime(text); ok {
			got = parsed.UTC().Format(time.RFC3339Nano)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

// Records are appended by hand for speed. Going through encoding/json would allocate for each one.
func TestRecordsAreWrittenWithoutAllocatingForEach(t *testing.T) {
	folders := slices.Repeat([]*folderv1.Folder{{Id: "id", Name: "Reports", Parent: "parent", Tags: []string{"a"}}}, 1000)
	if got := testing.AllocsPerRun(3, func() { DefaultShape.Records(folders) }); got > 10 {
		t.Errorf("1,000 records took %v allocations", got)
	}
}
