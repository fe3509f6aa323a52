package store

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// required yields the conditions that every match of the filter must pass, on its own fields.
func required(filter *folderv1.Filter, yield func(*folderv1.Condition)) {
	for _, part := range filter.GetAll().GetFilters() {
		required(part, yield)
	}
	if cond := filter.GetCondition(); cond != nil && !cond.GetNegate() && cond.GetParentHops() == 0 {
		yield(cond)
	}
}

// Anchored reports whether the query names its folders, their parents, or a value in their metadata.
func (q *Query) Anchored() bool {
	anchored := q.IDs != nil || q.ExactPath != nil || q.metadataEquality() != nil
	required(q.Filter, func(cond *folderv1.Condition) {
		isReference := cond.GetField() == folderv1.Field_FIELD_ID || cond.GetField() == folderv1.Field_FIELD_PARENT
		anchored = anchored || isReference && cond.GetOperator() == folderv1.Operator_OPERATOR_IN
	})
	return anchored
}

// plainSearch reports whether the query is a search or one condition, in the default order. There are
// few such statements, so they are fit to prepare.
func (q *Query) plainSearch() bool {
	cond := q.Filter.GetCondition()
	return len(q.Sort) == 0 && q.After == nil &&
		(q.Filter.GetKind() == nil || q.Search == "" && cond.GetOperator() == folderv1.Operator_OPERATOR_CONTAINS)
}

// term returns the longest folded text that every match must hold, or "" if none is long enough
// for a trigram index or the query has a better one.
func (q *Query) term() string {
	if q.Anchored() {
		return ""
	}
	var term string
	if q.SearchID == "" {
		term = folder.Fold(q.Search)
	}
	required(q.Filter, func(cond *folderv1.Condition) {
		field := cond.GetField()
		if len(cond.GetTexts()) != 1 ||
			field != folderv1.Field_FIELD_NAME && field != folderv1.Field_FIELD_DESCRIPTION &&
				field != folderv1.Field_FIELD_TAGS {
			return
		}
		text := cond.GetTexts()[0]
		if cond.GetOperator() == folderv1.Operator_OPERATOR_WORDS {
			text = slices.MaxFunc(append(folder.Words(text), ""), func(a, b string) int { return len(a) - len(b) })
		} else if cond.GetOperator() != folderv1.Operator_OPERATOR_IN && !cond.GetIgnoreCase() {
			// Folding can merge the ends of an exact part with what stands beside it.
			if text == "" || !folder.IsASCII(text) {
				return
			}
			text = text[:len(text)-1]
		}
		text = folder.Fold(text)
		if len(text) > len(term) {
			term = text
		}
	})
	if utf8.RuneCountInString(term) < 3 {
		return ""
	}
	return term
}

func (c *compiler) search() string {
	var tests []string
	for _, field := range c.query.SearchIn {
		tests = append(tests, c.contains(c.operand(&source{name: "f"}, ownField(field)).folded, folder.Fold(c.query.Search)))
	}
	if id := c.query.SearchID; id != "" {
		tests = append(tests, in(c.builder, "f.id", "uuid", []string{id}), c.parentIn("f", []string{id}, false))
	}
	return joined("OR", tests)
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func (b *builder) bodyContains(term string) string {
	return "body LIKE " + b.arg("%"+likeEscaper.Replace(term)+"%")
}

// indexed returns a test through the trigram index that lets every folder holding term pass, or ""
// where a scan would be quicker.
func (tx *Tx) indexed(b *builder, term string) (string, error) {
	if term == "" || !tx.store.trigrams {
		return "", nil
	}
	return b.dialect.searchIndex(tx, b, term)
}

// words tests that a name or description holds every word of a text.
func (c *compiler) words(column, text string) string {
	plain := "coalesce(" + column + "_plain, " + column + "_key)"
	tests := []string{"length(" + plain + ") >= 0"} // This is null past the top, as any comparison is.
	for _, word := range folder.Words(text) {
		tests = append(tests, c.contains(plain, word))
	}
	return joined("AND", tests)
}
