package directus

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// writers append the JSON of each field that a record can show.
var writers = map[string]writer{
	"id":               writerOf((*folderv1.Folder).GetId, appendTextOrNull),
	"name":             writerOf((*folderv1.Folder).GetName, jsonvalue.AppendString),
	"parent":           writerOf((*folderv1.Folder).GetParent, appendTextOrNull),
	"description":      writerOf((*folderv1.Folder).GetDescription, appendTextOrNull),
	"tags":             writerOf((*folderv1.Folder).GetTags, appendTexts),
	"version":          writerOf((*folderv1.Folder).GetVersion, appendNumber),
	"created_at":       writerOf((*folderv1.Folder).GetCreatedAt, appendTime),
	"created_by":       writerOf((*folderv1.Folder).GetCreatedBy, appendTextOrNull),
	"updated_at":       writerOf((*folderv1.Folder).GetUpdatedAt, appendTime),
	"updated_by":       writerOf((*folderv1.Folder).GetUpdatedBy, appendTextOrNull),
	"path":             writerOf((*folderv1.Folder).GetPath, jsonvalue.AppendString),
	"depth":            writerOf((*folderv1.Folder).GetDepth, appendNumber),
	"child_count":      writerOf((*folderv1.Folder).GetChildCount, appendNumber),
	"holds":            writerOf((*folderv1.Folder).GetHolds, appendHolds),
	"descendant_count": writerOf((*folderv1.Folder).GetDescendantCount, appendNumber),
	"total_holds":      writerOf((*folderv1.Folder).GetTotalHolds, appendNumber),
	"last_activity":    writerOf((*folderv1.Folder).GetLastActivity, appendTime),
	"merged_ids":       writerOf((*folderv1.Folder).GetMergedIds, appendTexts),
	"metadata":         func(b []byte, f *folderv1.Folder) []byte { return appendMetadata(b, f, nil) },
	"type":             func(b []byte, _ *folderv1.Folder) []byte { return jsonvalue.AppendString(b, "files") },
}

type writer func(b []byte, f *folderv1.Folder) []byte

func writerOf[T any](get func(*folderv1.Folder) T, appendValue func([]byte, T) []byte) writer {
	return func(b []byte, f *folderv1.Folder) []byte { return appendValue(b, get(f)) }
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
	room := make([]byte, 0, 2+usualSize*len(folders))
	return jsonvalue.AppendList(room, folders, func(b []byte, f *folderv1.Folder) []byte {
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
	for _, key := range lists.Distinct(keys) {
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

func appendNumber[N int32 | int64](b []byte, n N) []byte { return strconv.AppendInt(b, int64(n), 10) }

func appendTexts(b []byte, texts []string) []byte {
	return jsonvalue.AppendList(b, texts, jsonvalue.AppendString)
}

func appendHolds(b []byte, holds []*folderv1.Hold) []byte {
	return jsonvalue.AppendList(b, holds, func(b []byte, hold *folderv1.Hold) []byte {
		b = jsonvalue.AppendString(append(b, `{"holder":`...), hold.GetHolder())
		return append(appendNumber(append(b, `,"count":`...), hold.GetCount()), '}')
	})
}
