package main

import (
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

func TestASurveysPlanCanBeApplied(t *testing.T) {
	s := onDatabase(t, testdb.SQLite(t))
	s.ok("import", writeFile(t, "tree.txt", "/Logos\n/Logos (1)/Print\n"))
	contains(t, s.ok("survey"), "duplicates (1): ", `  /Logos  beside "Logos (1)"`)
	contains(t, s.fails("survey", "--plan"), "--plan needs --kind")
	s.piping(s.ok("survey", "--kind", "duplicates", "--plan")).ok("apply", "-")
	equal(t, s.ok("survey"), "")
	contains(t, s.ok("tree", "/Logos"), "Print")
}

func TestASurveysPlanCannotSteerATerminal(t *testing.T) {
	s := onDatabase(t, testdb.SQLite(t))
	s.piping("/R&D\u202e/Logos\n/R&D\u202e/Logos (1)\n").ok("import")
	plan := s.ok("survey", "/R&D\u202e", "--kind", "duplicates", "--plan")
	contains(t, plan, `R&D\u202e`)
	lacks(t, plan, "\u202e")
	contains(t, s.piping(plan).ok("apply", "-"), "1 merged")
}
