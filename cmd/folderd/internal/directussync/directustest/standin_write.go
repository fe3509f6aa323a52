package directustest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// folderColumns has, for each table, the column that refers to a folder.
var folderColumns = map[string]string{"folders": "parent", "files": "folder", "settings": "storage_default_folder"}

var invalidForeignKey = refusal{status: http.StatusBadRequest, code: "INVALID_FOREIGN_KEY"}

// write carries out one request whole, or not at all.
func (s *standIn) write(method, name string, content []byte, batchMax int) any {
	var batch struct {
		Keys  []string
		Query *struct {
			Filter Object
			Limit  int
		}
		Data Object
	}
	var rows []Object
	var into any = &batch
	switch {
	case method == http.MethodPost:
		into = &rows
	case name == "settings":
		into, batch.Keys = &batch.Data, []string{"1"}
	case len(content) > 0 && content[0] == '[':
		into = &batch.Keys
	}
	if json.Unmarshal(content, into) != nil {
		return refusal{status: http.StatusBadRequest, code: "INVALID_PAYLOAD"}
	}
	if batch.Query != nil {
		batch.Keys = s.matching(name, batch.Query.Filter)
		batch.Keys = batch.Keys[:s.pageSize(batch.Query.Limit, len(batch.Keys))]
	}
	isRefused := func(id string) bool { return slices.Contains(s.refused, id) }
	switch {
	case len(batch.Keys)+len(rows) > batchMax:
		return refusal{status: http.StatusBadRequest, code: "INVALID_PAYLOAD",
			message: "over the max batch mutation limit"}
	case slices.ContainsFunc(batch.Keys, isRefused),
		slices.ContainsFunc(rows, func(row Object) bool { return isRefused(row["id"].(string)) }):
		return refusal{status: http.StatusNotFound, code: "LOCKED"} // A flow chooses both.
	case method == http.MethodPost:
		return s.create(name, rows)
	case method == http.MethodDelete:
		return s.delete(name, batch.Keys)
	case s.dangles(name, batch.Data, s.tables["folders"]) && len(batch.Keys) > 0:
		return invalidForeignKey
	case name == "settings":
		maps.Copy(s.tables[name]["1"], batch.Data)
		return batch.Data
	}
	changed := []Object{}
	for _, id := range batch.Keys {
		if row := s.tables[name][id]; row != nil {
			maps.Copy(row, batch.Data)
			changed = append(changed, Object{"id": id})
			revision := fmt.Sprintf("%09d", len(s.tables["revisions"]))
			s.tables["revisions"][revision] = Object{"collection": "directus_" + name, "item": id, "delta": batch.Data}
		}
	}
	return changed
}

func (s *standIn) dangles(name string, row Object, folders table) bool {
	id, isSet := row[folderColumns[name]].(string)
	return isSet && folders[id] == nil
}

func (s *standIn) create(name string, rows []Object) any {
	after := map[string]table{"folders": s.tables["folders"]}
	after[name] = maps.Clone(s.tables[name])
	var ids []string
	for _, row := range rows {
		id := row["id"].(string)
		if after[name][id] != nil {
			return refusal{status: http.StatusBadRequest, code: "RECORD_NOT_UNIQUE"}
		}
		if s.dangles(name, row, after["folders"]) {
			return invalidForeignKey
		}
		after[name][id] = row
		ids = append(ids, id)
	}
	s.tables[name] = after[name]
	// A cap on pages also caps the list that a write answers with.
	slices.Sort(ids)
	var created []Object
	for _, id := range ids[:s.pageSize(-1, len(ids))] {
		created = append(created, Object{"id": id})
	}
	return created
}

func (s *standIn) delete(name string, ids []string) any {
	isDeleted := func(value any) bool {
		id, _ := value.(string)
		return name == "folders" && slices.Contains(ids, id)
	}
	for id, row := range s.tables["folders"] {
		if isDeleted(row["parent"]) && !isDeleted(id) {
			return refusal{status: http.StatusInternalServerError, code: "INTERNAL_SERVER_ERROR"}
		}
	}
	for _, id := range ids {
		delete(s.tables[name], id)
	}
	for other, column := range folderColumns {
		for _, row := range s.tables[other] {
			if isDeleted(row[column]) {
				row[column] = nil
			}
		}
	}
	return nil
}
