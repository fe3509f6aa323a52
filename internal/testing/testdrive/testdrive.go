// Package testdrive makes up an untidy company drive, for tests and benchmarks.
package testdrive

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/folderpath"
)

// FullSize is the number of clients that gives a drive of about 20,000 folders.
const FullSize = 1500

var (
	// Template has the subfolders that every project should have.
	Template = []string{"Budget", "Contracts", "Design", "Reports"}

	firstWords = strings.Fields("Alder Birch Cedar Dune Élan Fjord Grove Harbor Iris Juniper Kestrel Lark Maple " +
		"Nord Opal Pine")
	secondWords = strings.Fields("Bakery Cycles Dental Energy Foods Legal Logistics Media Optics Travel")
	dateLayouts = []string{"2006-01-02", "02.01.2006", "1/2/2006", "20060102", "January 2, 2006"}
	monthStyles = []string{"01 January", "Jan", "January", "1-Jan", "01"}
)

type drive struct {
	*rand.Rand
	paths []string
}

func (d *drive) add(names ...string) { d.paths = append(d.paths, folderpath.Join(names)) }

func (d *drive) oneIn(n int) bool { return d.IntN(n) == 0 }

// Paths returns the paths that make a drive with so many clients. Their ancestors are implied.
func Paths(seed uint64, clients int) []string {
	d := &drive{Rand: rand.New(rand.NewPCG(seed, 0))}
	for _, name := range Template {
		d.add("Templates", "Project", name)
	}
	for i := range clients {
		name := fmt.Sprint(firstWords[i%len(firstWords)], " ", secondWords[d.IntN(len(secondWords))],
			" No ", i%97, "-", i/97)
		d.client(name)
		d.project(fmt.Sprint("Project ", secondWords[i%len(secondWords)], " ", i), i)
		d.meeting(i)
	}
	for i := range clients / 20 {
		d.office(fmt.Sprint("Office ", i))
	}
	for _, name := range []string{"src/main/java", "src/test/java", "node_modules/left_pad", "node_modules/is_odd"} {
		d.add(append([]string{"Engineering", "Website"}, strings.Split(name, "/")...)...)
	}
	return d.paths
}

func (d *drive) client(name string) {
	d.add("Clients", name, "Invoices")
	switch d.IntN(25) {
	case 0:
		d.add("Clients", name, "Invoices (1)", "Paid")
	case 1:
		d.add("Clients", name, "Copy of Invoices", "paid")
		d.add("Clients", name, "Invoices_", "Paid")
	case 2:
		d.add("Clients", name, "Re: renewal?")
	case 3:
		d.add("Clients", name, "Scans", "New folder", "New folder", "New folder")
	}
	notes := []string{"Call Notes", "Call Notes", "Call Notes", "call_notes", "CALL NOTES", "call notes"}
	d.add("Clients", name, notes[d.IntN(len(notes))])
}

func (d *drive) project(name string, i int) {
	if i%2 == 1 {
		return
	}
	for _, child := range Template {
		if !d.oneIn(8) {
			d.add("Projects", fmt.Sprint("Portfolio ", i/250), name, child)
		}
	}
}

func (d *drive) meeting(i int) {
	day := time.Date(2019, 1, 13, 0, 0, 0, 0, time.UTC).AddDate(0, 0, i)
	name := day.Format(dateLayouts[d.IntN(len(dateLayouts))]) + " Meeting"
	d.add("Meetings", fmt.Sprint("Team ", i/125), name)
	d.add("Sales", fmt.Sprint("Region ", i%12), fmt.Sprint("Account ", i),
		[]string{"Open Deals", "open_deals"}[d.IntN(2)])
}

func (d *drive) office(name string) {
	for year := 2019; year < 2025; year++ {
		style := monthStyles[d.IntN(len(monthStyles))]
		for month := time.January; month <= time.December; month++ {
			d.add("Finance", name, fmt.Sprint(year), time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Format(style))
		}
	}
}
