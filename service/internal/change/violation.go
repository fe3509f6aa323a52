package change

import (
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A Rule is a reason for which an effect cannot be made.
type Rule int

// The rules of the tree, which Check applies.
const (
	IDTaken Rule = iota + 1
	Forbidden
	BadContent
	NoParent
	Cycle
	TooDeep
	NoSurvivor
	NotEmpty
	Held
	NameTaken
)

// The reasons for which Rebase leaves an effect out, beside those of Check.
const (
	// Exists, Gone and RemovedAgain say that the folder is not in or out of the tree as the effect expects.
	Exists Rule = iota + NameTaken + 1
	Gone
	RemovedAgain
	// Changed says that a field no longer has the value that the effect starts from.
	Changed
	// PathChanged says that the old or the new parent has another path than when the set was pinned.
	PathChanged
	// TookIn says that another folder has been merged into one that would be deleted.
	TookIn
	// Chosen says that a person left the effect out, and Dependent that it needs another that is left out.
	Chosen
	Dependent
)

// A Violation is an effect and a rule that it breaks.
type Violation struct {
	Effect *Effect
	Rule   Rule
	// Others are the folders that are in the way or missing, the most telling one first.
	Others []string
	// Fields are those that have changed, and Keys the metadata keys among them. No keys stands for any.
	Fields folder.Fields
	Keys   []string
	// Holder is that of a hold in the way.
	Holder string
	// Follows says that the effect is left out only because the first of Others is.
	Follows bool

	// refuse builds the error, which may take round trips. Most violations of a large set are never shown.
	refuse func() error
}

// Err returns the refusal of a write that has the violation. Only one from Check has a refusal, and only
// while its transaction is open.
func (v *Violation) Err() error { return v.refuse() }

// Cause says what kind of thing is in the way.
func (v *Violation) Cause() folderv1.LeftOutCause {
	switch {
	case v.Follows:
		return folderv1.LeftOutCause_LEFT_OUT_CAUSE_DEPENDENT
	case v.Rule == Chosen:
		return folderv1.LeftOutCause_LEFT_OUT_CAUSE_CHOSEN
	case v.Rule == Held:
		return folderv1.LeftOutCause_LEFT_OUT_CAUSE_HOLD
	case v.Rule == Forbidden:
		return folderv1.LeftOutCause_LEFT_OUT_CAUSE_RIGHTS
	}
	return folderv1.LeftOutCause_LEFT_OUT_CAUSE_LATER_WORK
}

// reasons has a clause for each rule. None names a folder or a value, so anyone who sees the effect may read it.
var reasons = map[Rule]string{
	IDTaken:      "its id has been used since",
	Forbidden:    "its author lacks a right that it needs",
	BadContent:   "it would have too many tags or metadata keys",
	NoParent:     "its new parent is gone, or out of its author's reach",
	Cycle:        "it would be inside itself",
	TooDeep:      "it, or a folder below it, would be too deep",
	NoSurvivor:   "the folder that it would be merged into is gone",
	NotEmpty:     "it has gained a subfolder since",
	Held:         "another system holds it",
	NameTaken:    "a folder of the same name has come to its new place since",
	Exists:       "a folder with its id exists now",
	Gone:         "it has been deleted or merged since",
	RemovedAgain: "it came back, and was deleted or merged again",
	Changed:      "it has been changed since",
	PathChanged:  "its old or new place has another path now",
	TookIn:       "another folder has been merged into it since",
	Chosen:       "it was left out by choice",
}

// Why says in a clause why the effect is left out.
func (v *Violation) Why() string {
	if v.Follows {
		return "it depends on another effect that is left out"
	}
	if v.Rule == Gone && folder.IsFileKey(v.Effect.ID) {
		return "its holder no longer has the file"
	}
	return reasons[v.Rule]
}
