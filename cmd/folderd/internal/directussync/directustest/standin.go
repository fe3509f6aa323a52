package directustest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// UserToken is the token of a user without admin access. A stand-in knows it from the start.
const UserToken = "token-of-the-test-editor"

// maxBodyBytes is Directus's default limit on a request.
const maxBodyBytes = 1 << 20

// A standIn answers, from memory, the requests that the sync and the tests make of Directus.
// Mirror holds it to the answers of a real one.
type standIn struct {
	mu       sync.Mutex
	limitMax int
	tables   map[string]table
	refused  []string
}

// A table is rows by id.
type table map[string]Object

// StandIn starts an empty stand-in for Directus. limitMax caps its pages, and -1 does not. Under a cap, a sync
// calls a second server, which also refuses a write to more than two items.
func StandIn(t testing.TB, limitMax int) Directus {
	s := &standIn{limitMax: limitMax,
		tables: map[string]table{"settings": {"1": {"id": 1, "storage_default_folder": nil}}}}
	const others = "folders files revisions relations permissions fields presets flows operations panels"
	for name := range strings.FieldsSeq(others) {
		s.tables[name] = table{}
	}
	start := func(batchMax int) (url string) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.serve(w, r, batchMax)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	d := Directus{T: t, URL: start(math.MaxInt), standIn: s}
	if limitMax != -1 {
		d.SyncURL = start(2)
	}
	return d
}

// Refuse makes a stand-in refuse each write to these folders or files, and no others, as a flow can.
func (d Directus) Refuse(ids ...string) {
	d.standIn.mu.Lock()
	defer d.standIn.mu.Unlock()
	d.standIn.refused = ids
}

func (s *standIn) backup() (restore func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	saved, _ := json.Marshal(s.tables) // The tables are plain data.
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tables = nil
		_ = json.Unmarshal(saved, &s.tables)
	}
}

// A refusal is an error as Directus gives it.
type refusal struct {
	status        int
	code, message string
}

func (s *standIn) serve(w http.ResponseWriter, r *http.Request, batchMax int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var body any
	switch answer := s.answer(r, batchMax).(type) {
	case nil:
		w.WriteHeader(http.StatusNoContent)
		return
	case refusal:
		w.WriteHeader(answer.status)
		failure := Object{"extensions": Object{"code": answer.code}}
		if answer.message != "" {
			failure["message"] = answer.message
		}
		body = Object{"errors": []Object{failure}}
	default:
		body = Object{"data": answer}
		if r.URL.Query().Get("export") == "json" {
			body = answer
		}
	}
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}

func (s *standIn) answer(r *http.Request, batchMax int) any {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	name := strings.TrimPrefix(r.URL.Path, "/")
	switch {
	case token != AdminToken && token != UserToken:
		return refusal{status: http.StatusUnauthorized, code: "INVALID_CREDENTIALS"}
	case name == "policies/me/globals":
		return Object{"admin_access": token == AdminToken}
	case token != AdminToken:
		return refusal{status: http.StatusForbidden, code: "FORBIDDEN"}
	case name == "server/info":
		return Object{"queryLimit": Object{"max": s.limitMax}}
	case s.tables[name] == nil:
		return refusal{status: http.StatusNotFound, code: "ROUTE_NOT_FOUND"}
	case r.Method == http.MethodGet && name == "settings":
		return s.tables[name]["1"]
	case r.Method == http.MethodGet:
		return s.read(name, r)
	case r.Method == http.MethodPost && name == "files":
		id := r.FormValue("id")
		return first(s.create(name,
			[]Object{{"id": id, "folder": nullable(r.FormValue("folder")), "filename_download": "note.txt"}}))
	}
	content, _ := io.ReadAll(r.Body) // A body that is cut short fails to decode.
	if len(content) > maxBodyBytes {
		return refusal{status: http.StatusBadRequest, code: "INVALID_PAYLOAD"}
	}
	return s.write(r.Method, name, content, batchMax)
}

func first(answer any) any {
	if rows, ok := answer.([]Object); ok {
		return rows[0]
	}
	return answer
}

func (s *standIn) read(name string, r *http.Request) any {
	query := r.URL.Query()
	var filter Object
	if query.Has("filter") && json.Unmarshal([]byte(query.Get("filter")), &filter) != nil {
		return refusal{status: http.StatusBadRequest, code: "INVALID_QUERY"}
	}
	rows := []Object{}
	for _, id := range s.matching(name, filter) {
		row := maps.Clone(s.tables[name][id])
		if query.Has("fields") {
			fields := strings.Split(query.Get("fields"), ",")
			maps.DeleteFunc(row, func(field string, _ any) bool {
				return !slices.Contains(fields, field) && !slices.Contains(fields, field+".name")
			})
		}
		rows = append(rows, row)
	}
	if query.Has("aggregate[count]") {
		inFolders := len(s.matching(name, Object{"folder": Object{"_nnull": true}}))
		return []Object{{"count": Object{"id": strconv.Itoa(len(rows)), "folder": strconv.Itoa(inFolders)}}}
	}
	if query.Get("sort") == "-id" {
		slices.Reverse(rows)
	}
	offset, _ := strconv.Atoi(query.Get("offset"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	rows = rows[min(offset, len(rows)):]
	return rows[:s.pageSize(limit, len(rows))]
}

// pageSize returns how many of the rows a query gets. A limit of 0 stands for none given.
func (s *standIn) pageSize(limit, rows int) int {
	for _, most := range []int{cmp.Or(limit, 100), s.limitMax} {
		if most > 0 {
			rows = min(rows, most)
		}
	}
	return rows
}

func (s *standIn) matching(name string, filter Object) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.tables[name])), func(id string) bool {
		return !s.matches(s.tables[name][id], filter)
	})
}

func (s *standIn) matches(row, filter Object) bool {
	for field, test := range filter {
		if field == "_and" {
			if slices.ContainsFunc(test.([]any), func(part any) bool { return !s.matches(row, part.(Object)) }) {
				return false
			}
			continue
		}
		for operator, operand := range test.(Object) {
			if !s.passes(row, field, operator, operand) {
				return false
			}
		}
	}
	return true
}

func (s *standIn) passes(row Object, field, operator string, operand any) bool {
	switch operator {
	case "_eq":
		text, _ := operand.(string)
		isKeyword := text == "null" || text == "NULL" || strings.HasPrefix(text, "$NOW")
		return row[field] == operand && !isKeyword
	case "_gte": // The sync asks so for the files of the last minute, and no test takes longer.
		return true
	case "_in":
		return slices.Contains(operand.([]any), row[field])
	case "_null":
		return row[field] == nil
	case "_nnull":
		return row[field] != nil
	case "_none":
		name, column, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(field, "$FOLLOW(directus_"), ")"), ",")
		return !slices.ContainsFunc(s.matching(name, operand.(Object)), func(id string) bool {
			return s.tables[name][id][column] == row["id"]
		})
	}
	panic("the stand-in for Directus does not know the operator " + operator)
}
