package directus

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// writers append the JSON of each field that a record can show.
var writers = map[string]func(b []byte, f *folderv1.Folder) []byte{
	"id":          func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetId()) },
	"name":        func(b []byte, f *folderv1.Folder) []byte { return jsonvalue.AppendString(b, f.GetName()) },
	"parent":      func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetParent()) },
	"description": func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetDescription()) },
	"tags": func(b []byte, f *folderv1.Folder) []byte {
		return jsonvalue.AppendList(b, f.GetTags(), jsonvalue.AppendString)
	},
	"version":          func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, f.GetVersion(), 10) },
	"created_at":       func(b []byte, f *folderv1.Folder) []byte { return appendTime(b, f.GetCreatedAt()) },
	"created_by":       func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetCreatedBy()) },
	"updated_at":       func(b []byte, f *folderv1.Folder) []byte { return appendTime(b, f.GetUpdatedAt()) },
	"updated_by":       func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetUpdatedBy()) },
	"path":             func(b []byte, f *folderv1.Folder) []byte { return jsonvalue.AppendString(b, f.GetPath()) },
	"depth":            func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, int64(f.GetDepth()), 10) },
	"child_count":      func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, f.GetChildCount(), 10) },
	"holds":            func(b []byte, f *folderv1.Folder) []byte { return jsonvalue.AppendList(b, f.GetHolds(), appendHold) },
	"metadata":         func(b []byte, f *folderv1.Folder) []byte { return appendMetadata(b, f, nil) },
	"descendant_count": func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, f.GetDescendantCount(), 10) },
	"total_holds":      func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, f.GetTotalHolds(), 10) },
	"last_activity":    func(b []byte, f *folderv1.Folder) []byte { return appendTime(b, f.GetLastActivity()) },
	"merged_ids": func(b []byte, f *folderv1.Folder) []byte {
		return jsonvalue.AppendList(b, f.GetMergedIds(), jsonvalue.AppendString)
	},
	"type": func(b []byte, _ *folderv1.Folder) []byte { return jsonvalue.AppendString(b, "files") },
}

// isEmpty has the fields that a record leaves out when they are empty, unless the query named them.
var isEmpty = map[string]func(f *folderv1.Folder) bool{
	"description": func(f *folderv1.Folder) bool { return f.GetDescription() == "" },
	"tags":        func(f *folderv1.Folder) bool { return len(f.GetTags()) == 0 },
	"metadata":    func(f *folderv1.Folder) bool { return len(f.GetMetadata()) == 0 },
	"path":        func(f *folderv1.Folder) bool { return f.GetPath() == "" },
}

func showable() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(writers)), func(field string) bool { return field == "type" })
}

// Records writes folders as an array of records.
func (s *Shape) Records(folders []*folderv1.Folder) jsonvalue.Encoded {
	const usualSize = 128
	return jsonvalue.AppendList(make([]byte, 0, 2+usualSize*len(folders)), folders, func(b []byte, f *folderv1.Folder) []byte {
		return appendRecord(b, s.columns, f)
	})
}

// imageColumns leave out the id, which history shows once for both of a folder's images.
var imageColumns = append(slices.Clone(DefaultShape.columns[1:]), column{key: "path", field: "path", ifSet: true})

// Image writes a folder as it was before or after a change, or null if it did not exist then.
func Image(f *folderv1.Folder) jsonvalue.Encoded { return appendRecord(nil, imageColumns, f) }

// FileImage writes where a file was before or after a change.
func FileImage(f *folderv1.Folder) jsonvalue.Encoded {
	return appendRecord(nil, []column{{key: "parent", field: "parent"}, {key: "path", field: "path", ifSet: true}}, f)
}

func appendRecord(b []byte, columns []column, f *folderv1.Folder) []byte {
	if f == nil {
		return append(b, "null"...)
	}
	b = append(b, '{')
	for _, c := range columns {
		switch {
		case c.parent != nil:
			b = appendRecord(jsonvalue.AppendKey(b, c.key), c.parent, f.GetParentFolder())
		case c.ifSet && isEmpty[c.field](f):
		case c.only != nil:
			b = appendMetadata(jsonvalue.AppendKey(b, c.key), f, c.only)
		default:
			b = writers[c.field](jsonvalue.AppendKey(b, c.key), f)
		}
	}
	return append(b, '}')
}

// appendMetadata writes these keys of a folder's metadata, with null for one that it lacks. No keys means all.
func appendMetadata(b []byte, f *folderv1.Folder, keys []string) []byte {
	if keys == nil {
		keys = slices.Sorted(maps.Keys(f.GetMetadata()))
	}
	b = append(b, '{')
	for _, key := range Distinct(keys) {
		b = appendTextOrNull(jsonvalue.AppendKey(b, key), f.GetMetadata()[key])
	}
	return append(b, '}')
}

func appendTextOrNull(b []byte, text string) []byte {
	if text == "" {
		return append(b, "null"...)
	}
	return jsonvalue.AppendString(b, text)
}

func appendTime(b []byte, t *timestamppb.Timestamp) []byte {
	if t == nil {
		return append(b, "null"...)
	}
	return append(t.AsTime().AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}

func appendHold(b []byte, hold *folderv1.Hold) []byte {
	b = jsonvalue.AppendString(append(b, `{"holder":`...), hold.GetHolder())
	return append(strconv.AppendInt(append(b, `,"count":`...), hold.GetCount(), 10), '}')
}
