package dates

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/fault"
)

// check compares a result with want. A want that starts with "!" is a part of a refusal's message.
func check(t *testing.T, text string, got any, err error, want string) {
	t.Helper()
	says, isRefusal := strings.CutPrefix(want, "!")
	if !isRefusal && (err != nil || fmt.Sprint(got) != want) {
		t.Errorf("%q gives %v, %v, want %s", text, got, err, want)
	}
	if isRefusal && (!fault.InvalidPayload.Is(err) || fault.From(err).Repair == "" ||
		!strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), fault.Quote(text))) {
		t.Errorf("%q gives %v, %v, want a refusal that says %s", text, got, err, says)
	}
}

func TestToISO(t *testing.T) {
	for order, cases := range map[Order]map[string]string{
		"": {
			"2024-3-7":                  "2024-03-07",
			"IMG_20240307_103000":       "IMG_2024-03-07_103000",
			"25122024":                  "2024-12-25",
			"March 7th, 2024":           "2024-03-07",
			"the 1st of MAY 2024 (old)": "the 2024-05-01 (old)",
			"Sept. 7, 2024":             "2024-09-07",
			"07-Mar-24":                 "2024-03-07",
			"7Mar2024":                  "2024-03-07",
			"Mar 7, '99":                "1999-03-07",
			"2024 Mar 07 Minutes":       "2024-03-07 Minutes",
			"Minutes25.12.2024":         "Minutes2024-12-25",
			"12/25/2024":                "2024-12-25",
			"3.3.2024":                  "2024-03-03",
			"13.3.24":                   "2024-03-13",
			"２０２４年３月７日会議":               "2024-03-07会議",
			"2024-03-07 at 10.11.12":    "2024-03-07 at 10.11.12",
			"13.3.2024-15.3.2024":       "2024-03-13-2024-03-15",
			"13.3.2024 to 15.3.2024":    "2024-03-13 to 2024-03-15",
			"Budget 2025 13.3.24":       "Budget 2025 2024-03-13",
			"Q1 March 2024":             "Q1 2024-03",
			"01 - March 2024":           "01 - 2024-03",
			"03_2024 Payroll":           "2024-03 Payroll",
			"202403":                    "2024-03",
			"7.3.24":                    "!2024-03-07 or 2024-07-03",
			"07_03_2024 Minutes":        `!date("MDY")`,
			"24-03-07":                  `!date("YMD")`,
			"240307":                    "!six digits",
			"31.02.2024":                "!calendar",
			"Feb 29, 2023":              "!calendar",
			"3-5 March 2024":            "!range",
			"Jan-Mar 2024":              "!range",
			"2024 Jan-Mar":              "!range",
			"March 10-12, 2024":         "!no date",
			"01-03.2024":                "!range",
			"2024_3_7":                  "2024-03-07",
			"2024 03":                   "2024-03",
			"2024-3":                    "2024-03",
			"Payroll 3/2024":            "Payroll 2024-03",
			"Budget 2024_2":             "!no date",
			"2024 12 Days":              "!no date",
			"2024 2":                    "!no date",
			"3-Mar":                     "!no date",
			"v1.2.10":                   "!no date",
			"2019-20":                   "!no date",
			"Invoice 12345678":          "!no date",
			"Marketing 2024":            "!no date",
			"":                          "!no date",
		},
		DMY: {
			"7.3.24":             "2024-03-07",
			"7. 3. 2024":         "2024-03-07",
			"07_03_2024 Minutes": "2024-03-07 Minutes",
			"10.1.12.20":         "!no date",
			"12-10-11-12":        "!no date",
			"6.1.7.2019":         "!no date",
			"2019.10.2.3":        "!no date",
			"2019.03.25.10.30":   "2019-03-25.10.30",
			"Scan 000123":        "!no date",
			"070324":             "2024-03-07",
			"12/25/2024":         "2024-12-25",
			"2024-07-03":         "2024-07-03",
		},
		MDY: {"7.3.24": "2024-07-03", "07032024": "2024-07-03", "25.12.23": "2023-12-25", "7 March 2024": "2024-03-07"},
		YMD: {"24-03-07": "2024-03-07", "240307": "2024-03-07", "7.3.2024": "!can be"},
	} {
		for text, want := range cases {
			got, err := ToISO(text, order)
			check(t, text, got, err, want)
		}
	}
}

func TestParts(t *testing.T) {
	for _, c := range []struct{ text, year, month, day string }{
		{"2024-03-07 Minutes", "2024", "March", "7"},
		{"07_03_2024", "2024", "!can be", "!can be"},
		{"Invoices Sep 2024", "2024", "September", "!no date"},
		{"2024 03 March", "2024", "March", "!no date"},
		{"FY2024", "2024", "!not an English month", "!no date"},
		{"2023-2024", "!more than one year", "!month", "!no date"},
		{"13.3.2024 - 15.4.2024", "2024", "!more than one date", "!more than one date"},
		{"3-Mar", "!no year", "March", "3"},
		{"March 7th", "!no year", "March", "7"},
		{" SEPT. ", "!no year", "September", "!no date"},
		{"09", "!no year", "September", "9"},
		{"３月", "!no year", "March", "3"},
		{"13", "!no year", "!1 to 12", "13"},
		{"0", "!no year", "!1 to 12", "!no date"},
		{"Jan Novak", "!no year", "!month", "!no date"},
		{"Jan-Feb", "!no year", "!month", "!no date"},
		{"Marc", "!no year", "!month", "!no date"},
	} {
		year, err := Year(c.text, "")
		check(t, c.text, year, err, c.year)
		month, err := Month(c.text, "")
		check(t, c.text, month, err, c.month)
		day, err := Day(c.text, "")
		check(t, c.text, day, err, c.day)
	}
}

func TestEveryDayOfALeapYearInManyStyles(t *testing.T) {
	styles := map[string]Order{
		"2006.1.2": "", "20060102": "", "January 2, 2006": "", "2 Jan 06": "", "02Jan2006": "", "2006-Jan-02": "",
		"2.1.06": DMY, "02 01 2006": DMY, "02012006": DMY, "1/2/2006": MDY, "01-02-06": MDY, "060102": YMD,
	}
	for day := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == 2024; day = day.AddDate(0, 0, 1) {
		for style, order := range styles {
			text := "Board " + day.Format(style) + " (2)"
			got, err := ToISO(text, order)
			check(t, text, got, err, "Board "+day.Format(time.DateOnly)+" (2)")
		}
	}
}
