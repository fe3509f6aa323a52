package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// batchBytes keeps a message, with one more row, far below wire.MaxRequestBytes.
const batchBytes = 512 << 10

// upload sends entries in batches. It connects at the first, so that a small faulty file does not
// even create the database.
type upload struct {
	cmd     *importCmd
	console *console
	reading *progress
	service *connection
	stream  folderv1connect.FolderServiceImportClientStream
	batch   []*folderv1.ImportEntry
	bytes   int
}

func (u *upload) add(ctx context.Context, entry *folderv1.ImportEntry) error {
	u.batch = append(u.batch, entry)
	u.bytes += proto.Size(entry)
	if u.bytes < batchBytes && len(u.batch) < wire.MaxItems {
		return nil
	}
	return u.flush(ctx)
}

func (u *upload) flush(ctx context.Context) (err error) {
	request := &folderv1.ImportRequest{Entries: u.batch}
	u.batch = nil
	u.bytes = 0
	if cmd := u.cmd; u.service == nil {
		missing := create
		if cmd.DryRun {
			missing = pretend
		}
		u.reading.aside(func() { u.service, err = cmd.connect(ctx, u.console, missing, cmd.ruleFlags) })
		if err != nil {
			return err
		}
		if u.stream, err = u.service.Import(ctx); err != nil {
			return err
		}
		request.Options = &folderv1.ImportOptions{
			Under:     cmd.Under,
			Repair:    cmd.Repair,
			Update:    cmd.Update,
			DryRun:    cmd.DryRun,
			Confirm:   cmd.Confirm,
			RequestId: cmd.RequestID,
		}
	}
	if err = u.stream.Send(request); errors.Is(err, io.EOF) {
		// The service has hung up, and its reply says why.
		_, refusal := u.stream.CloseAndReceive()
		return cmp.Or(refusal, err)
	}
	return err
}

func (u *upload) finish(ctx context.Context) (*folderv1.ImportResponse, error) {
	if err := u.flush(ctx); err != nil {
		return nil, err
	}
	defer u.console.progress("Checking and storing", unknownTotal).stop()
	return u.stream.CloseAndReceive()
}
