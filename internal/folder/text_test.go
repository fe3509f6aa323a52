package folder

import (
	"slices"
	"strings"
	"testing"
)

func TestNamesThatCompareLoosely(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"Editor's Picks", "editor’s picks ", true},
		{"9.41 AM", "9.41\u202fAM", true},
		{"2019-2020", "2019–2020", true},
		{`"Best"`, "„Best“", true},
		{"Büro", "\ufeffBu\u200b\u0308ro\u00a0", true},
		{"Büro", "Buro", false},
		{"می\u200cخواهم", "میخواهم", false},
		{"Maße", "Masse", false},
		{"MAẞE", "MASSE", false},
		{"Maße", "MAẞE ", true},
		{"χώρᾳ", "χώραι", false},
		{"ᾠδή", "ᾨΔΉ", true},
		{"ΟΔΟΣ", "οδος", true},
		{"Waſſer", "WASSER", true},
		{"Oﬃce", "Office", true},
		{"sık", "sik", false},
		{"İl", "Il", false},
		{"İl", "I\u0307L", true},
		{"a b", "a  b", false},
		{"\u200b", "\u2060", false},
	} {
		if got := NormalizeName(c.a) == NormalizeName(c.b); got != c.same {
			t.Errorf("%q matches %q: %v, want %v", c.a, c.b, got, c.same)
		}
	}
}

func TestASearchTakesSharpSForSS(t *testing.T) {
	if Fold("Maße") != "masse" || Unaccent("MAẞE") != "masse" {
		t.Errorf("got %q and %q", Fold("Maße"), Unaccent("MAẞE"))
	}
}

func TestNaturalOrder(t *testing.T) {
	want := []string{
		"0", "2", "３", "٤", "010", "１１", "1२", "99999999", "100000000", "12345678901234567890",
		"Äpfel", "apple", "Ch 1", "ch 2", "Ch 2.9", "Ch 2.10", "Ch 10", "Łódź", "Øst", "Zebra", "年度",
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, func(a, b string) int { return strings.Compare(NaturalKey(a), NaturalKey(b)) })
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
