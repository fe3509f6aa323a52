package folder

import "testing"

func TestNamesThatLookAlike(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		alike bool
	}{
		{"Payroll", "P\u0430yroll", true},
		{"payroll ", "\u0420\u0410YROLL", true},
		{"HR", "\u041dR", true},
		{"HR", "\u0397R", true},
		{"Invoices", "\u0406nv\u03bfices", true},
		{"Memo", "\u041c\u0435m\u043e", true},
		{"Café", "\u0421afe\u0301", true},
		{"Bob's Q1", "Bob’s Ｑ１", true},
		{"Вход", "ВХОД", true},
		{"Modern", "Modem", false},
		{"Café", "Cafe", false},
		{"Отчёт", "Отчет", false},
	} {
		if got := Skeleton(c.a) == Skeleton(c.b); got != c.alike {
			t.Errorf("%q looks like %q: %v, want %v", c.a, c.b, got, c.alike)
		}
	}
}

func TestMixesScripts(t *testing.T) {
	for name, want := range map[string]bool{
		"P\u0430yroll": true, "Inv\u03bfices": true, "cчёт": true, "P\u200b\u0430": true,
		"Payroll": false, "Café": false, "Отчёт Q1": false, "PDF-файлы": false, "5 μm": false, "ΔT": false,
		"Tシャツ": false, "Οδός": false,
	} {
		if MixesScripts(name) != want {
			t.Errorf("%q mixes scripts: %v, want %v", name, !want, want)
		}
	}
}
