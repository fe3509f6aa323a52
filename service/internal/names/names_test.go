package names

import (
	"slices"
	"strings"
	"testing"
)

// check tests a function, and that a second use of it changes nothing. An empty want is the name itself.
func check(t *testing.T, change func(string) string, cases map[string]string) {
	t.Helper()
	for name, want := range cases {
		if want == "" {
			want = name
		}
		if got := change(name); got != want || change(got) != got {
			t.Errorf("%q gives %q and then %q, want %q", name, got, change(got), want)
		}
	}
}

func TestTitle(t *testing.T) {
	check(t, Title, map[string]string{
		"McDonald": "", "iPhone": "", "HR": "", "PDFs": "", "R&D": "", "Sign In Sheets": "", ".git": "", "年度": "",
		"v1.2": "", "Ludwig van Beethoven": "", "Maison de la Santé": "",
		"Company van hire":     "Company Van Hire",
		"report v2":            "Report v2",
		"o'brien":              "O'Brien",
		"bob’s files":          "Bob’s Files",
		"BOB'S FILES":          "Bob's Files",
		"2024_q1 report":       "2024_Q1 Report",
		"2024q1":               "2024Q1",
		"INVOICES":             "Invoices",
		"HR POLICIES":          "HR Policies",
		"NEW YORK TAX":         "New York Tax",
		"GDPR AND EMEA":        "GDPR and EMEA",
		"OLD files":            "Old Files",
		"FINAL report for IBM": "Final Report for IBM",
		"the terms of service": "The Terms of Service",
		"01 the plan a":        "01 The Plan A",
		"HENRY VIII":           "Henry VIII",
		"1st draft 1080p":      "1st Draft 1080p",
		"1ST DRAFT":            "1st Draft",
		"node.js":              "Node.js",
		"01.intro (old)":       "01.Intro (Old)",
		"follow-up":            "Follow-Up",
		"STRAßE":               "Straße",
		"ÉTÉS ΟΔΟΣ отчёт":      "ÉTÉS ΟΔΟΣ Отчёт",
		"ΚΟΣΜΟΣ":               "Κοσμος",
	})
}

func TestUpperKeepsWordsApart(t *testing.T) {
	check(t, Upper, map[string]string{"Maße": "MAẞE", "Masse": "MASSE", "ﬁn é": "FIN É"})
}

func TestTrim(t *testing.T) {
	check(t, Trim, map[string]string{" a  b\u00a0": "a b", "\ufeff a": "a", "a b": ""})
}

func TestASCII(t *testing.T) {
	check(t, ASCII, map[string]string{
		"Café Müller": "Cafe Muller", "Cafe\u0301": "Cafe",
		"Łódź – Straße": "Lodz - Strasse", "Æble ÆØ": "Aeble AEO",
		"Bob’s “ﬁles”": `Bob's "files"`, "Ｑ１": "Q1", "Việt Nam": "Viet Nam", "İzmir": "Izmir",
		"Йога": "", "ガイド": "", "a≠b ❤️": "",
	})
}

func TestSafe(t *testing.T) {
	cases := map[string]string{
		"Plain  (name) #1 & 50%": "", "Console": "", "COM10": "", ".config": "",
		"Re: Budget": "Re - Budget", "Notes:": "Notes", "10:30": "10-30",
		`A/B\C|D`: "A-B-C-D", `"Best"`: "'Best'", "<draft>": "(draft)",
		"Why? Because?": "Why Because", "*** NEW ***": "NEW", "5*3": "5_3", ">5": "_5", "In -> Out": "In - Out",
		" Acme Inc. ": "Acme Inc", "etc.?": "etc", "???": "_", "...": "_",
		"con": "con_", "NUL.": "NUL_", "aux.old": "aux_.old", "LPT1": "LPT1_", "COM²": "COM²_", "CON?": "CON_",
		"~$lock": "~_lock", "a_vti_b": "a_vti-b", "desktop.ini": "desktop.ini_",
		strings.Repeat("😀", 200): strings.Repeat("😀", 127),
	}
	check(t, Safe, cases)
	for name, repaired := range cases {
		if WindowsAccepts(name) != (repaired == "") {
			t.Errorf("Windows accepts %q: %v", name, WindowsAccepts(name))
		}
	}
}

func TestUnmarked(t *testing.T) {
	for _, name := range []string{
		"Tax (1)", "Tax(12) ", "Copy of Tax", "copy_of_Tax", "Copy (2) of Tax", "Tax - Copy", "Tax - Copy (2)",
		"Tax copy", "Tax copy 2", "Tax (copy)", "Copy of Copy of Tax (1) (1)",
	} {
		check(t, Unmarked, map[string]string{name: "Tax"})
	}
	for _, name := range []string{
		"Tax (2024)", "Tax 2", "Tax ", "Marketing Copy", "Photocopy", "Rule 5(1)", " (1)", "copy",
	} {
		check(t, Unmarked, map[string]string{name: ""})
	}
}

func TestSimilarKey(t *testing.T) {
	groups := [][]string{
		{"Annual Report", "annual_report", "AnnualReport ", "_Annual - Report", "annual.report"},
		{"Acme, Inc.", "ACME Inc"}, {"Q1 2024", "q1_2024"}, {"Q12024"}, {"Q 1", "Q1", "Q-1"},
		{"C++"}, {"C#"}, {"C"}, {"C-"}, {"1.11"}, {"11.1"}, {"111"}, {".NET"}, {"Net"},
		{"-5"}, {"5"}, {"Zone -1"}, {"Zone 1"}, {"_"}, {"__"}, {"Büro"}, {"Buro"},
	}
	seen := map[string]string{}
	for _, group := range groups {
		key := SimilarKey(group[0])
		if other, taken := seen[key]; taken {
			t.Errorf("%q is similar to %q", group[0], other)
		}
		seen[key] = group[0]
		for _, name := range group {
			if SimilarKey(name) != key {
				t.Errorf("%q is not similar to %q", name, group[0])
			}
		}
	}
}

func TestTidiest(t *testing.T) {
	for _, bestFirst := range [][]string{
		{"Logos", "logos ", "LOGOS", "logos", "Logos ", "Lo\u200bgos", "Logos (1)"},
		{"logos", "LOGOS"},
		{"INVOICES", "Copy of Invoices"},
		{"HR", "Hr", "hr"},
		{"Tax", "TAX"},
		{"iPhone", "iphone", "IPHONE"},
		{"Annual Report", "Annual report", "Annual_Report", "AnnualReport", "Annual  Report"},
		{"Büro", "Bu\u0308ro"},
	} {
		reversed := slices.Clone(bestFirst)
		slices.Reverse(reversed)
		if Tidiest(bestFirst) != bestFirst[0] || Tidiest(reversed) != bestFirst[0] {
			t.Errorf("of %q it takes %q, and %q in reverse", bestFirst, Tidiest(bestFirst), Tidiest(reversed))
		}
	}
}
