package gateway

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// writers append the JSON of each field that a record can show.
var writers = map[string]func(b []byte, f *folderv1.Folder) []byte{
	"id":          func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetId()) },
	"name":        func(b []byte, f *folderv1.Folder) []byte { return appendText(b, f.GetName()) },
	"parent":      func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetParent()) },
	"description": func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetDescription()) },
	"tags":        func(b []byte, f *folderv1.Folder) []byte { return appendList(b, f.GetTags(), appendText) },
	"version":     func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, f.GetVersion(), 10) },
	"created_at":  func(b []byte, f *folderv1.Folder) []byte { return appendTime(b, f.GetCreatedAt()) },
	"created_by":  func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetCreatedBy()) },
	"updated_at":  func(b []byte, f *folderv1.Folder) []byte { return appendTime(b, f.GetUpdatedAt()) },
	"updated_by":  func(b []byte, f *folderv1.Folder) []byte { return appendTextOrNull(b, f.GetUpdatedBy()) },
	"path":        func(b []byte, f *folderv1.Folder) []byte { return appendText(b, f.GetPath()) },
	"depth":       func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, int64(f.GetDepth()), 10) },
	"child_count": func(b []byte, f *folderv1.Folder) []byte { return strconv.AppendInt(b, f.GetChildCount(), 10) },
	"holds":       func(b []byte, f *folderv1.Folder) []byte { return appendList(b, f.GetHolds(), appendHold) },
	"type":        func(b []byte, _ *folderv1.Folder) []byte { return appendText(b, "files") },
}

func showable() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(writers)), func(field string) bool { return field == "type" })
}

func (s *shape) records(folders []*folderv1.Folder) encoded {
	const usualSize = 128
	return appendList(make([]byte, 0, 2+usualSize*len(folders)), folders, func(b []byte, f *folderv1.Folder) []byte {
		return appendRecord(b, s.columns, f)
	})
}

func keyList(ids []string) encoded { return appendList(nil, ids, appendText) }

func appendRecord(b []byte, columns []column, f *folderv1.Folder) []byte {
	if f == nil {
		return append(b, "null"...)
	}
	b = append(b, '{')
	for _, c := range columns {
		switch {
		case c.parent != nil:
			b = appendRecord(appendKey(appendComma(b), c.key), c.parent, f.GetParentFolder())
		case c.ifSet && c.field == "description" && f.GetDescription() == "":
		case c.ifSet && c.field == "tags" && len(f.GetTags()) == 0:
		default:
			b = writers[c.field](appendKey(appendComma(b), c.key), f)
		}
	}
	return append(b, '}')
}

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for _, item := range items {
		b = appendItem(appendComma(b), item)
	}
	return append(b, ']')
}

func appendTextOrNull(b []byte, text string) []byte {
	if text == "" {
		return append(b, "null"...)
	}
	return appendText(b, text)
}

func appendTime(b []byte, t *timestamppb.Timestamp) []byte {
	if t == nil {
		return append(b, "null"...)
	}
	return append(t.AsTime().AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}

func appendHold(b []byte, hold *folderv1.Hold) []byte {
	b = appendText(append(b, `{"holder":`...), hold.GetHolder())
	return append(strconv.AppendInt(append(b, `,"count":`...), hold.GetCount(), 10), '}')
}
