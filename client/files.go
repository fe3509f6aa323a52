package client

import (
	"context"
	"iter"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// ReportFiles sends any number of a holder's reports with PutFiles, in order, in batches that fit its limits. It
// returns the ids of the files whose folder is missing. After an error the earlier batches stay applied, and
// it is safe to send all again.
func (c *Client) ReportFiles(ctx context.Context, holder string, reports ...*folderv1.FileReport) (missing []string, err error) {
	for _, batch := range batches(reports, func(r *folderv1.FileReport) int { return proto.Size(r) }) {
		reply, err := c.PutFiles(ctx, &folderv1.PutFilesRequest{Holder: holder, Files: batch})
		if err != nil {
			return missing, err
		}
		missing = append(missing, reply.GetMissingFolder()...)
	}
	return missing, nil
}

// ForgetFiles is like ReportFiles, for RemoveFiles. seenAt is when the files were seen to be gone. It is the zero
// time for a holder whose reports have no SeenAt.
func (c *Client) ForgetFiles(ctx context.Context, holder string, seenAt time.Time, ids ...string) error {
	for _, batch := range batches(ids, func(id string) int { return len(id) }) {
		request := &folderv1.RemoveFilesRequest{Holder: holder, Ids: batch, SeenAt: timestamppb.New(seenAt)}
		if _, err := c.RemoveFiles(ctx, request); err != nil {
			return err
		}
	}
	return nil
}

// AllFiles yields every file that ListFiles finds, page after page.
func (c *Client) AllFiles(ctx context.Context, request *folderv1.ListFilesRequest) iter.Seq2[*folderv1.File, error] {
	return allItems(ctx, c.ListFiles, request, (*folderv1.ListFilesResponse).GetFiles)
}

// PendingFiles yields the files that a holder has yet to move. It should move each to its Folder, and report
// that with the file's Version as MovedFor. It may do so inside the loop.
func (c *Client) PendingFiles(ctx context.Context, holder string) iter.Seq2[*folderv1.File, error] {
	const pageSize = 1000
	return c.AllFiles(ctx, &folderv1.ListFilesRequest{Holder: holder, Pending: true, Limit: pageSize})
}

// batches divides items into runs that each fit one request, with room to spare for its framing.
func batches[T any](items []T, sizeOf func(T) int) (runs [][]T) {
	for len(items) > 0 {
		length := 0
		for size := 0; length < min(len(items), wire.MaxItems) && size < wire.MaxRequestBytes/2; length++ {
			size += sizeOf(items[length])
		}
		runs = append(runs, items[:length])
		items = items[length:]
	}
	return runs
}
