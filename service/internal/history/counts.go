package history

import (
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

func countsOf(record *store.Change) *folderv1.Counts { return change.CountsOf(record.Detail) }
