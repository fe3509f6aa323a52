package directussync

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A file is what folderd keeps of one of Directus's files. Its folder is empty at the top.
type file struct {
	name, folder, mediaType string
	size                    int64
	// createdAt is in microseconds, or 0 if it is not known.
	createdAt int64
}

func (f file) report(id string, movedFor int64) *folderv1.FileReport {
	report := &folderv1.FileReport{
		Id:       id,
		Name:     f.name,
		Folder:   f.folder,
		Type:     f.mediaType,
		Size:     f.size,
		MovedFor: movedFor,
	}
	if f.createdAt != 0 {
		report.CreatedAt = timestamppb.New(time.UnixMicro(f.createdAt))
	}
	return report
}

func lastReport(f *folderv1.File) file {
	return file{
		name:      f.GetName(),
		folder:    f.GetReportedFolder(),
		mediaType: f.GetType(),
		size:      f.GetSize(),
		createdAt: f.GetCreatedAt().AsTime().UnixMicro(),
	}
}

// A fileCache has all of Directus's files, so that most passes need to read only those that have changed.
type fileCache struct {
	// byID is nil if all files must be read.
	byID   map[string]file
	readAt time.Time
}

// longestWrite is how long before its commit a write in Directus may have stamped a file.
const longestWrite = time.Minute

// refresh reads the files that Directus has stamped since the last time. Deleting a file or its folder leaves
// no stamp, but changes a count, and then all files are read.
func (c *fileCache) refresh(ctx context.Context, d *directus) error {
	start := time.Now()
	if c.byID != nil {
		// $NOW is Directus's own clock, so the two machines need not agree on the time.
		since := fmt.Sprintf("$NOW(-%d seconds)", int((start.Sub(c.readAt) + longestWrite).Seconds()))
		if err := c.read(ctx, d, matching(object{"modified_on": object{"_gte": since}})); err != nil {
			return err
		}
		if whole, err := c.isWhole(ctx, d); err != nil || whole {
			c.readAt = start
			return err
		}
	}
	c.byID, c.readAt = map[string]file{}, start
	return c.read(ctx, d, url.Values{})
}

func (c *fileCache) read(ctx context.Context, d *directus, query url.Values) error {
	type fileRow struct {
		ID, Folder, Type string
		Name             string      `json:"filename_download"`
		Size             json.Number `json:"filesize"` // a string on PostgreSQL, and a number on other databases
		CreatedOn        string      `json:"created_on"`
	}
	query.Set("fields", "id,folder,type,filename_download,filesize,created_on")
	query.Set("sort", "id")
	rows, err := list[[]fileRow](ctx, d, "/files", query, func(row fileRow) string { return row.ID })
	for _, row := range rows {
		f := file{name: row.Name, folder: canonical(row.Folder), mediaType: row.Type}
		// Editors can write these fields. A value that folderd would refuse is left out, so that it stops nothing.
		if size, err := row.Size.Int64(); err == nil && size > 0 && size <= 1e15 {
			f.size = size
		}
		if createdOn, err := time.Parse(time.RFC3339, row.CreatedOn); err == nil && createdOn.Year() > 1 {
			f.createdAt = createdOn.UnixMicro()
		}
		f.mediaType = fmt.Sprintf("%.255s", strings.ReplaceAll(f.mediaType, "\x00", ""))
		f.name = fmt.Sprintf("%.255s", f.name)
		c.byID[canonical(row.ID)] = f
	}
	return err
}

// isWhole reports whether Directus has as many files as the cache, and as many of them in a folder.
func (c *fileCache) isWhole(ctx context.Context, d *directus) (bool, error) {
	var rows []struct {
		Count struct{ ID, Folder json.Number }
	}
	if err := d.get(ctx, "/files", url.Values{"aggregate[count]": {"id,folder"}}, &rows); err != nil || len(rows) == 0 {
		return false, err
	}
	inFolders := 0
	for _, f := range c.byID {
		if f.folder != "" {
			inFolders++
		}
	}
	count := rows[0].Count
	return count.ID.String() == strconv.Itoa(len(c.byID)) && count.Folder.String() == strconv.Itoa(inFolders), nil
}
