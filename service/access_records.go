package service

import (
	"cmp"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// Tokens, grants and hidden fields are records, which are listed and fetched alike.

type paging interface {
	GetLimit() uint32
	GetPageToken() string
}

// listPage returns a full page of the records that keep lets through, and the token of the next.
func listPage[R store.Record](
	v *tree.View, request paging, id func(*R) string, keep func([]*R) ([]*R, error),
) (page []*R, next string, err error) {
	after, ok := folder.ParseID(request.GetPageToken())
	if !ok && request.GetPageToken() != "" {
		return nil, "", cursor.Damaged()
	}
	limit := int(cmp.Or(request.GetLimit(), query.DefaultLimit))
	for len(page) <= limit {
		records, err := store.List[R](v.Tx, after, 1001)
		if err != nil || len(records) == 0 {
			return page, "", err
		}
		after = id(records[len(records)-1])
		if keep != nil {
			if records, err = keep(records); err != nil {
				return nil, "", err
			}
		}
		page = append(page, records...)
	}
	return page[:limit], id(page[limit-1]), nil
}

// mustGet returns a record that a request names.
func mustGet[R store.Record](v *tree.View, what, id string) (*R, error) {
	record, err := store.Get[R](v.Tx, strings.ToLower(id))
	if err == nil && record == nil {
		err = noRecord(what, id)
	}
	return record, err
}

func noRecord(what, id string) error {
	return fault.NotFound.Errorf("there is no %s %s", what, id).WithRepair("take an id from the list of them")
}
