package query

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/store"
)

// group sets a page of groups, the largest first.
func (l *fileListing) group() error {
	by := l.request.GetGroupBy()
	groups := map[string]*folderv1.FileGroup{}
	homes := map[*folderv1.FileGroup]*folder.Folder{}
	err := l.each(func(f *store.File, home *folder.Folder) {
		key := groupKey(by, f, home)
		group := groups[key]
		if group == nil {
			group = &folderv1.FileGroup{Key: key, Example: f.Name}
			groups[key] = group
			homes[group] = home
		}
		group.Count++
		group.Size += f.Size
		group.Example = min(group.GetExample(), f.Name)
	})
	if err != nil {
		return err
	}
	page := slices.SortedFunc(maps.Values(groups), func(a, b *folderv1.FileGroup) int {
		return cmp.Or(cmp.Compare(b.GetCount(), a.GetCount()), cmp.Compare(a.GetKey(), b.GetKey()))
	})
	page = page[min(l.after.Offset, len(page)):]
	if len(page) > l.limit {
		page = page[:l.limit]
		l.response.NextPageToken = cursor.Encode(filePosition{Offset: l.after.Offset + l.limit})
	}
	l.response.Groups = page
	if by != folderv1.FileGrouping_FILE_GROUPING_FOLDER {
		return nil
	}
	err = l.view.LoadAncestors(l.view.Folder, lists.Map(page, func(g *folderv1.FileGroup) *folder.Folder {
		return homes[g]
	}))
	for _, group := range page {
		group.Key = pathOfHome(l.view, homes[group])
	}
	return err
}

var (
	letters = regexp.MustCompile(`[\pL\pM]+`)
	digits  = regexp.MustCompile(`\pN+`)
)

// groupKey returns the value that a file shares with its group. For a folder, that is its id.
func groupKey(by folderv1.FileGrouping, f *store.File, home *folder.Folder) string {
	extension := path.Ext(f.Name)
	switch by {
	case folderv1.FileGrouping_FILE_GROUPING_TYPE:
		return f.Type
	case folderv1.FileGrouping_FILE_GROUPING_EXTENSION:
		return strings.ToLower(strings.TrimPrefix(extension, "."))
	case folderv1.FileGrouping_FILE_GROUPING_YEAR:
		if f.CreatedAt == 0 {
			return ""
		}
		return strconv.Itoa(time.UnixMicro(f.CreatedAt).UTC().Year())
	case folderv1.FileGrouping_FILE_GROUPING_SHAPE:
		stem := letters.ReplaceAllString(strings.TrimSuffix(f.Name, extension), "A")
		return digits.ReplaceAllString(stem, "#") + strings.ToLower(extension)
	case folderv1.FileGrouping_FILE_GROUPING_HOLDER:
		return f.Holder
	}
	return home.ID
}
