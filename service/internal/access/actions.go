package access

import (
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// SeesPast is what it takes to see the past states of a folder, and other users' changes to it.
const SeesPast = Read | Review

// Actions is a set of folderv1.Action.
type Actions int64

// The single actions, and all of them together.
const (
	Read       = Actions(1) << folderv1.Action_ACTION_READ
	Create     = Actions(1) << folderv1.Action_ACTION_CREATE
	Update     = Actions(1) << folderv1.Action_ACTION_UPDATE
	Delete     = Actions(1) << folderv1.Action_ACTION_DELETE
	Share      = Actions(1) << folderv1.Action_ACTION_SHARE
	Review     = Actions(1) << folderv1.Action_ACTION_REVIEW
	Everything = Read | Create | Update | Delete | Share | Review
)

// ActionsOf returns the set of the actions in a list.
func ActionsOf(list []folderv1.Action) (set Actions) {
	for _, action := range list {
		set |= 1 << action
	}
	return set
}

// Has reports whether the set has all of the wanted actions.
func (a Actions) Has(wanted Actions) bool { return a&wanted == wanted }

// List returns the actions in the order of their numbers.
func (a Actions) List() (list []folderv1.Action) {
	for action := folderv1.Action_ACTION_READ; action <= folderv1.Action_ACTION_REVIEW; action++ {
		if a.Has(1 << action) {
			list = append(list, action)
		}
	}
	return list
}

func (a Actions) String() string {
	var names []string
	for _, action := range a.List() {
		names = append(names, strings.ToLower(strings.TrimPrefix(action.String(), "ACTION_")))
	}
	return strings.Join(names, ", ")
}
