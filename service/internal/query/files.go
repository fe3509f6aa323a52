package query

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const defaultFiles = 100

// A filePosition is where a page of files ends. Name is a natural key, and is empty in the order of keys.
// A page of groups has only an offset.
type filePosition struct {
	Name   string `json:"n,omitempty"`
	Key    string `json:"k,omitempty"`
	Offset int    `json:"o,omitempty"`
}

func (p filePosition) compare(other filePosition) int {
	return cmp.Or(strings.Compare(p.Name, other.Name), strings.Compare(p.Key, other.Key))
}

// A fileListing is one call of ListFiles.
type fileListing struct {
	view     *tree.View
	request  *folderv1.ListFilesRequest
	response *folderv1.ListFilesResponse
	test     FileTest
	after    filePosition
	limit    int
}

// ListFiles lists or groups the files in the folders that the caller may read.
func ListFiles(v *tree.View, request *folderv1.ListFilesRequest) (*folderv1.ListFilesResponse, error) {
	if request.GetPending() && request.GetDraft() != "" {
		return nil, fault.InvalidQuery.
			Errorf("a holder carries out only what is committed, so a draft has nothing pending").
			WithRepair("give either pending or draft")
	}
	test, err := NewFileTest(v, request.GetHolder(), request.GetFilter())
	if err != nil {
		return nil, err
	}
	l := &fileListing{view: v, request: request, limit: int(cmp.Or(request.GetLimit(), defaultFiles))}
	l.response = &folderv1.ListFilesResponse{Revision: v.Tx.Revision}
	l.test = func(f *store.File) bool { return (f.Pending || !request.GetPending()) && test(f) }
	if token := request.GetPageToken(); token != "" {
		decoded := cursor.Decode(token, &l.after)
		if _, isKey := folder.ParseID(l.after.Key); !decoded || !isKey && l.after.Key != "" || l.after.Offset < 0 {
			return nil, cursor.Damaged()
		}
	}
	switch {
	case request.GetGroupBy() != folderv1.FileGrouping_FILE_GROUPING_UNSPECIFIED:
		err = l.group()
	case request.GetFrom() != "" || request.GetDraft() != "":
		err = l.listByName()
	default:
		err = l.listByKey()
	}
	return l.response, err
}

// each visits the files that the request selects, and sets the total.
func (l *fileListing) each(visit func(f *store.File, home *folder.Folder)) error {
	var total int64
	l.response.Total = &total
	count := func(f *store.File, home *folder.Folder, _ pattern.Captured) bool {
		total++
		visit(f, home)
		return false
	}
	p, home, err := l.parseFrom()
	switch {
	case err != nil:
		return err
	case home == nil:
		// It is not strict, since no upload may make a listing fail, whatever its name.
		if err := searchFiles(l.view, p, false, l.test, count); err != nil {
			return err
		}
		return NoteFileCase(l.view, p, l.test, int(total), func(note string) { l.response.Note = note })
	case !l.view.Rights.At(home.Ancestry).Has(access.Read):
		return nil
	}
	return l.view.EachFileIn([]*folder.Folder{home}, func(f *store.File, home *folder.Folder) bool {
		return l.test(f) && count(f, home, nil)
	})
}

// parseFrom returns the folder that from names, or else the pattern that it is.
func (l *fileListing) parseFrom() (p *pattern.Pattern, home *folder.Folder, err error) {
	from := cmp.Or(l.request.GetFrom(), "/**")
	if from == folderpath.Top {
		return nil, folder.Top, nil
	}
	if folderpath.Is(from) {
		if p, err = pattern.Parse(from); err != nil {
			return nil, nil, err
		}
		if _, isPlain := p.Names(); !isPlain {
			return p, nil, nil
		}
	}
	_, matches, err := MatchFrom(l.view, from)
	if fault.NotFound.Is(err) && p != nil { // It may be the path of a file.
		isFile := false
		anyFile := func(*store.File) bool { return true }
		failure := EachFileMatch(l.view, p, anyFile, func(*store.File, *folder.Folder, pattern.Captured) bool {
			isFile = true
			return false
		})
		if isFile || failure != nil {
			return p, nil, failure
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return nil, matches[0].Folder, nil
}

// listByName keeps little more than a page in memory, however many files match.
func (l *fileListing) listByName() error {
	type candidate struct {
		filePosition
		file *store.File
	}
	var page []candidate
	trim := func() {
		slices.SortFunc(page, func(a, b candidate) int { return a.compare(b.filePosition) })
		page = page[:min(len(page), l.limit+1)]
	}
	err := l.each(func(f *store.File, _ *folder.Folder) {
		position := filePosition{Name: folder.NaturalKey(f.Name), Key: f.Key}
		if position.compare(l.after) > 0 {
			page = append(page, candidate{position, f})
		}
		if len(page) > 4*l.limit {
			trim()
		}
	})
	if err != nil {
		return err
	}
	if trim(); len(page) > l.limit {
		page = page[:l.limit]
		l.response.NextPageToken = cursor.Encode(page[l.limit-1].filePosition)
	}
	return l.present(lists.Map(page, func(c candidate) *store.File { return c.file }))
}

// listByKey reads no more files than it takes to fill a page.
func (l *fileListing) listByKey() error {
	v := l.view
	var page []*store.File
	for after, size := l.after.Key, l.limit+1; len(page) <= l.limit; size = max(size, 2000) {
		files, err := v.Tx.FilesAfter(after, l.request.GetPending(), size)
		if err != nil {
			return err
		}
		passed := lists.Filter(files, l.test)
		homeOf, err := v.HomesOf(passed)
		if err != nil {
			return err
		}
		page = append(page, lists.Filter(passed, func(f *store.File) bool {
			return v.Rights.Reads(homeOf(f.Wanted))
		})...)
		if len(files) < size {
			break
		}
		after = files[size-1].Key
	}
	if len(page) > l.limit {
		page = page[:l.limit]
		l.response.NextPageToken = cursor.Encode(filePosition{Key: page[l.limit-1].Key})
	}
	return l.present(page)
}

func (l *fileListing) present(files []*store.File) error {
	v := l.view
	homeOf, err := v.HomesOf(files)
	if err != nil {
		return err
	}
	homes := lists.Map(files, func(f *store.File) *folder.Folder { return homeOf(f.Wanted) })
	if err := v.LoadAncestors(v.Folder, homes); err != nil {
		return err
	}
	for i, f := range files {
		m := &folderv1.File{
			Holder:     f.Holder,
			Id:         f.ID,
			Name:       f.Name,
			Folder:     homes[i].ID,
			FolderPath: pathOfHome(v, homes[i]),
			Type:       f.Type,
			Size:       f.Size,
			Pending:    homeOf.Pending(f),
			Version:    f.Version,
		}
		if f.CreatedAt != 0 {
			m.CreatedAt = timestamppb.New(time.UnixMicro(f.CreatedAt))
		}
		if v.Rights.Reads(cmp.Or(homeOf(f.Reported), folder.Top)) {
			m.ReportedFolder = f.Reported
		}
		if err := v.Tx.Hold(f.Footprint() + len(m.GetFolderPath())); err != nil {
			return err
		}
		l.response.Files = append(l.response.Files, m)
	}
	return nil
}

// pathOfHome returns the path of the top, or of a folder whose ancestors are loaded.
func pathOfHome(v *tree.View, home *folder.Folder) string {
	if home == folder.Top {
		return folderpath.Top
	}
	return tree.Lookup(v.Folder).Path(home)
}
