package importer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// maxProblems is how many problems a refusal lists.
const maxProblems = 50

// remarks counts problems or repairs, and keeps the first.
type remarks struct {
	list  []*folderv1.Remark
	count int64
}

func (r *remarks) add(line int64, format string, args ...any) {
	r.count++
	if len(r.list) < wire.MaxItems {
		r.list = append(r.list, &folderv1.Remark{Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *remarks) byLine() []*folderv1.Remark {
	slices.SortStableFunc(r.list, func(a, b *folderv1.Remark) int { return cmp.Compare(a.GetLine(), b.GetLine()) })
	return r.list
}

// addMendable records a problem that the repair option would mend.
func (file *File) addMendable(line int64, format string, args ...any) {
	file.mendable++
	file.problems.add(line, format, args...)
}

// mend records what the repair option has done about a problem, or without that option the problem itself.
func (file *File) mend(line int64, problem, repaired string) {
	if file.Options.GetRepair() {
		file.repairs.add(line, "%s", repaired)
	} else {
		file.addMendable(line, "%s", problem)
	}
}

// mendParent is mend for a parent that is missing. how says where it is not, and what to do about that.
func (file *File) mendParent(e *entry, parent, how string) {
	subject := fmt.Sprintf("the parent %s of %s is ", parent, fault.Quote(e.name))
	file.mend(e.line, subject+how, subject+"missing, so it now goes at the top")
}

// repairWouldDo reports whether the repair option is worth naming. If more than a fifth of the
// entries need it, the file was probably misread, and mending would store a wrong tree.
func (file *File) repairWouldDo() bool {
	return file.mendable == file.problems.count && file.mendable*5 <= int64(len(file.entries))
}

// refusal returns the error that lists the file's problems, or nil if it has none.
func (file *File) refusal() error {
	count := file.problems.count
	if count == 0 {
		return nil
	}
	problems := file.problems.byLine()
	failure := fault.InvalidPayload.Errorf("the import has %d %s, so nothing was stored",
		count, fault.Plural(count, "problem", "problems")).
		WithRepair("the first is on line %d: %s", problems[0].GetLine(), problems[0].GetMessage())
	if file.repairWouldDo() {
		failure.Problem += " (--repair would put such folders at the top, or mend their names)"
	}
	failure.Detail.Problems = problems[:min(len(problems), maxProblems)]
	return failure
}
