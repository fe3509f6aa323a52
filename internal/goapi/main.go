// Command goapi lists what Go packages export, one fact to a line, as the Go project's api files do.
//
// A program that compiled against one list compiles against any that holds all of its lines.
// scripts/check-api relies on that.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: goapi PACKAGE...")
	}
	lines, err := list(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(lines, "\n"))
}

func list(patterns []string) ([]string, error) {
	cmd := exec.Command("go", append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, patterns...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	compiled := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var lines []string
	for path := range compiled {
		pkg, err := packages.Import(path)
		if err != nil {
			return nil, err
		}
		lines = append(lines, describePackage(pkg)...)
	}
	slices.Sort(lines)
	return lines, nil
}

func describePackage(pkg *types.Package) []string {
	var lines []string
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		var facts []string
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			facts = []string{fmt.Sprintf("const %s = %s", describe(object.Type()), object.Val().ExactString())}
		case *types.Var:
			facts = []string{"var " + describe(object.Type())}
		case *types.Func:
			facts = []string{describe(object.Type())}
		case *types.TypeName:
			// Each new RPC adds a method to the generated interfaces, whose implementers embed an Unimplemented type.
			facts = describeType(types.Unalias(object.Type()), strings.HasSuffix(pkg.Name(), "connect"))
		}
		for _, fact := range facts {
			lines = append(lines, fmt.Sprintf("%s.%s %s", shorten(pkg), name, fact))
		}
	}
	return lines
}

// describeType returns the facts about a declared type. Unless an interface may grow, the number of
// its methods is one of them, since another method breaks those who implement it.
func describeType(t types.Type, mayGrow bool) []string {
	var facts []string
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		facts = append(facts, "type struct")
		for field := range underlying.Fields() {
			if field.Exported() {
				facts = append(facts, fmt.Sprintf("field %s %s", field.Name(), describe(field.Type())))
			}
		}
	case *types.Interface:
		facts = append(facts, "type interface")
		if !mayGrow {
			facts = append(facts, fmt.Sprintf("has %d methods", underlying.NumMethods()))
		}
	default:
		facts = append(facts, "type "+describe(underlying))
	}
	if types.Comparable(t) {
		facts = append(facts, "is comparable")
	}
	for kind, receiver := range map[string]types.Type{"method": t, "pointer method": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				facts = append(facts, fmt.Sprintf("%s %s %s", kind, method.Obj().Name(), describe(method.Type())))
			}
		}
	}
	return facts
}

// describe spells a type without the names of a function's parameters, which callers cannot depend on.
func describe(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, shorten)
	}
	var typeParams, params, results []string
	for param := range signature.TypeParams().TypeParams() {
		typeParams = append(typeParams, describe(param)+" "+describe(param.Constraint()))
	}
	for param := range signature.Params().Variables() {
		params = append(params, describe(param.Type()))
	}
	for result := range signature.Results().Variables() {
		results = append(results, describe(result.Type()))
	}
	if last := len(params) - 1; signature.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := "func"
	if len(typeParams) > 0 {
		text += "[" + strings.Join(typeParams, ", ") + "]"
	}
	text += "(" + strings.Join(params, ", ") + ")"
	if len(results) > 0 {
		text += " (" + strings.Join(results, ", ") + ")"
	}
	return text
}

func shorten(pkg *types.Package) string {
	return strings.TrimPrefix(pkg.Path(), "github.com/folderd/folderd/")
}
