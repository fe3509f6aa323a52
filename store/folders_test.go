package store

import (
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func TestFoldersComeBackExactly(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		var want []*folder.Folder
		write(t, s, "a", func(tx *WriteTx) error {
			for i, text := range []string{"007", "1e3", "null", " padded ", `"\`, "{a,b}", "$1 ?", "::uuid FOR UPDATE", "<é&\u2028>", "📷"} {
				f := &folder.Folder{
					ID: idOf(i), Name: text, Description: text + "\r\n\t", Tags: []string{text, "b"}, Metadata: map[string]string{text: text}, Version: 1 << 60,
					CreatedAt: 1, CreatedBy: text, UpdatedAt: 2, UpdatedBy: "u", Ancestry: folder.Ancestry(tx.NewNode()),
				}
				tx.Put(nil, f)
				want = append(want, f)
			}
			return nil
		})
		must(t, s.View(t.Context(), "a", func(tx *Tx) error {
			got, err := tx.Walk("", "", 100)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %s\nwant %s", toJSON(got), toJSON(want))
			}
			return err
		}))
		expectNames(t, s, "b", Query{})
	})
}

func TestATransactionSeesWhatItHoldsBack(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		must(t, s.Write(t.Context(), "a", Write{Run: func(tx *WriteTx) error {
			parent := add(tx, 1, nil, "Parent")
			add(tx, 2, parent, " ÉTÉ ")
			tx.Put(add(tx, 3, parent, "gone"), nil)
			place := folder.Place{Parent: parent.ID, Name: folder.NormalizeName("e\u0301te\u0301")}
			found, err := tx.FoldersAt([]folder.Place{place, {Parent: parent.ID, Name: "gone"}, {Parent: "", Name: "parent"}})
			if len(found[place]) != 1 || len(found[folder.Place{Parent: "", Name: "parent"}]) != 1 || found[folder.Place{Parent: parent.ID, Name: "gone"}] != nil {
				t.Errorf("found %v", found)
			}
			return err
		}}))
		expectNames(t, s, "a", Query{}, "Parent", " ÉTÉ ")
	})
}

func TestTheForeignKeyRefusesAnOrphan(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		err := s.Write(t.Context(), "a", Write{Run: func(tx *WriteTx) error {
			add(tx, 2, &folder.Folder{ID: idOf(1)}, "orphan")
			return nil
		}})
		if !fault.Internal.Is(err) {
			t.Errorf("got %v, want an internal error", err)
		}
		write(t, s, "a", func(tx *WriteTx) error { add(tx, 3, nil, "next"); return nil })
		expectNames(t, s, "a", Query{}, "next")
	})
}

func TestNestedMovesKeepEveryKey(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		write(t, s, "a", func(tx *WriteTx) error {
			// a/b/c/d becomes c/{d, a/b}.
			a := add(tx, 1, nil, "a")
			c := add(tx, 3, add(tx, 2, a, "b"), "c")
			add(tx, 4, c, "d")
			newC, newA := *c, *a
			newC.Parent, newC.Ancestry = "", folder.Ancestry(c.Ancestry.Node())
			newA.Parent, newA.Ancestry = c.ID, newC.Ancestry.Child(a.Ancestry.Node())
			err := tx.MoveDescendants([]Move{{a.Ancestry, newA.Ancestry}, {c.Ancestry, newC.Ancestry}})
			tx.Put(a, &newA)
			tx.Put(c, &newC)
			return err
		})
		must(t, s.View(t.Context(), "a", func(tx *Tx) error {
			folders, err := tx.Walk("", "", 10)
			keys := map[string]folder.Ancestry{}
			for _, f := range folders {
				if keys[f.ID] = f.Ancestry; f.Ancestry.Parent() != keys[f.Parent] {
					t.Errorf("%s has the key %s under %s", f.Name, f.Ancestry, keys[f.Parent])
				}
			}
			if got := namesOf(folders); !slices.Equal(got, []string{"c", "a", "b", "d"}) {
				t.Errorf("depth first, the tree is %q", got)
			}
			return err
		}))
	})
}

func TestNodesSortAsTheirNumbers(t *testing.T) {
	tx := &WriteTx{RecordTx{&Tx{}}}
	for last, i := tx.NewNode(), 0; i < 62*62*2; i++ {
		next := tx.NewNode()
		if next <= last || len(next) != folder.NodeWidth || next >= folder.PastDigits {
			t.Fatalf("%q follows %q", next, last)
		}
		last = next
	}
}

func searching(text string) Query {
	return Query{Search: text, SearchIn: []folderv1.Field{folderv1.Field_FIELD_NAME, folderv1.Field_FIELD_TAGS}}
}

func TestSearchFollowsEveryWrite(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		var street, gone *folder.Folder
		write(t, s, "a", func(tx *WriteTx) error {
			street, gone = add(tx, 1, nil, "Straße"), add(tx, 2, nil, "strasse 2")
			add(tx, 3, nil, "产品图片")
			add(tx, 4, nil, `100% "a_b" \`, "Tagged")
			return nil
		})
		write(t, s, "b", func(tx *WriteTx) error { add(tx, 1, nil, "another tenant's Straße"); return nil })
		expectNames(t, s, "a", searching("STRASSE"), "Straße", "strasse 2")
		expectNames(t, s, "a", searching("图片"), "产品图片")
		expectNames(t, s, "a", searching("品图片"), "产品图片")
		for _, text := range []string{"tagg", `0% "`, `_b" \`, "%"} {
			expectNames(t, s, "a", searching(text), `100% "a_b" \`)
		}
		expectNames(t, s, "a", searching("str%e"))

		write(t, s, "a", func(tx *WriteTx) error {
			renamed := *street
			renamed.Name = "Avenue"
			tx.Put(street, &renamed)
			tx.Put(gone, nil)
			return nil
		})
		expectNames(t, s, "a", searching("strasse"))
		expectNames(t, s, "a", searching("venue"), "Avenue")
	})
}

func TestSearchForACommonTermFindsAll(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		var want []string
		write(t, s, "a", func(tx *WriteTx) error {
			for i := range commonTerm + 1 {
				want = append(want, add(tx, i, nil, "abc"+strconv.Itoa(i%10)).Name)
			}
			return nil
		})
		expectNames(t, s, "a", searching("ABC"), want...)
	})
}

func TestAnExactPartMatchesBeforeACombiningMark(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		write(t, s, "a", func(tx *WriteTx) error { add(tx, 1, nil, "Cafe\u0301"); return nil })
		expectNames(t, s, "a", Query{Filter: &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{
			Field: folderv1.Field_FIELD_NAME, Operator: folderv1.Operator_OPERATOR_CONTAINS, Texts: []string{"Cafe"},
		}}}}, "Cafe\u0301")
	})
}
