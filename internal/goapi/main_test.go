package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"
)

func apiOf(t *testing.T, source string) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p;"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return describePackage(pkg)
}

func TestOnlyABreakLosesALine(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int, f func(b int)) {}", "func F(x int, g func(y int)) {}; func G() {}", false},
		{"type T struct{ A, b int }", "type T struct{ A, C int }", false},
		{"type T int; func (*T) M() {}", "type T int; func (T) M() {}", false},
		{"func F() {}", "func f() {}", true},
		{"func F(...int) {}", "func F([]int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"type T struct{ A string }", "type T struct{ A []string }", true},
		{"type T struct{ A string }", "type T struct{ A string; B []string }", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"const C = 1", "const C = 2", true},
		{"var V int", "var V int64", true},
	} {
		after := apiOf(t, c.after)
		lost := slices.DeleteFunc(apiOf(t, c.before), func(line string) bool { return slices.Contains(after, line) })
		if (len(lost) > 0) != c.breaks {
			t.Errorf("from %q to %q: want a break to be %v, and lost %q", c.before, c.after, c.breaks, lost)
		}
	}
}
