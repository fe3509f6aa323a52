package web

import (
	"slices"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	matchesPerPage = 50
	// maxSortedMatches keeps a search for a common word quick.
	maxSortedMatches = 1000
	// maxPathWords is how many words are looked for along paths. A longer text must stand in one folder as it is.
	maxPathWords = 12
)

// search fills in a page of the folders that match the text, below the open folder if there is one.
//
// It looks for the words along each path, and for the whole text in names, descriptions and tags. The first of
// those two that finds anything counts. For one word that is the latter, which has an index.
func (v *visit) search(body *foldersPage, rows int) error {
	ways := []*folderv1.ReadRequest{{Search: body.Search}}
	words := strings.FieldsFunc(body.Search, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`/\›>`, r)
	})
	if len(words) > 0 && len(words) <= maxPathWords {
		ways = append(ways, &folderv1.ReadRequest{Filter: alongPath(words)})
	}
	if len(words) > 1 {
		slices.Reverse(ways)
	}
	body.List = &folderList{Link: body.Top}
	for _, request := range ways {
		body.read(request)
		if body.Folder != nil {
			within := condition(folderv1.Field_FIELD_ID, folderv1.Operator_OPERATOR_UNDER, body.Folder.GetId())
			request.Filter = allOf(append(request.GetFilter().GetAll().GetFilters(), within))
		}
		request.Aggregates = []*folderv1.Aggregate{{Function: folderv1.Function_FUNCTION_COUNT}}
		counted, err := v.folders.Read(v.ctx, request)
		if err != nil {
			return err
		}
		body.Total = counted.GetGroups()[0].GetValues()[0].GetNumber()
		if body.Total == 0 {
			continue
		}
		request.Aggregates = nil
		request.Fields = []string{"path"}
		request.Limit = new(int32(rows))
		request.PageToken = v.query.Get("page")
		if body.Total <= maxSortedMatches {
			request.Sort = []*folderv1.Sort{{Field: folderv1.Field_FIELD_PATH}}
		}
		found, err := v.folders.Read(v.ctx, request)
		body.List.Folders = found.GetFolders()
		body.List.Next = v.nextPage(found.GetNextPageToken())
		return err
	}
	return nil
}

// alongPath matches a folder that has one of the words in its name, and each of them in its own or an ancestor's.
func alongPath(words []string) *folderv1.Filter {
	var inOwnName, everyWord []*folderv1.Filter
	for _, word := range words {
		var inSomeName []*folderv1.Filter
		for hops := range uint32(wire.MaxParentHops + 1) {
			test := condition(folderv1.Field_FIELD_NAME, folderv1.Operator_OPERATOR_WORDS, word)
			test.GetCondition().ParentHops = hops
			inSomeName = append(inSomeName, test)
		}
		inOwnName = append(inOwnName, inSomeName[0])
		everyWord = append(everyWord, anyOf(inSomeName))
	}
	if len(words) == 1 {
		return allOf(inOwnName)
	}
	return allOf(append([]*folderv1.Filter{anyOf(inOwnName)}, everyWord...))
}

func condition(field folderv1.Field, operator folderv1.Operator, texts ...string) *folderv1.Filter {
	test := &folderv1.Condition{Field: field, Operator: operator, Texts: texts}
	return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: test}}
}

func allOf(filters []*folderv1.Filter) *folderv1.Filter {
	return &folderv1.Filter{Kind: &folderv1.Filter_All{All: &folderv1.Filters{Filters: filters}}}
}

func anyOf(filters []*folderv1.Filter) *folderv1.Filter {
	return &folderv1.Filter{Kind: &folderv1.Filter_Any{Any: &folderv1.Filters{Filters: filters}}}
}
