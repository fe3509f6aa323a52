package access

import (
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// SeesPast is what it takes to see the past states of a folder, and other users' changes to it.
const SeesPast = Read | Review

// Actions is a set of folderv1.Action.
type Actions int64

const (
	Read       = Actions(1) << folderv1.Action_ACTION_READ
	Create     = Actions(1) << folderv1.Action_ACTION_CREATE
	Update     = Actions(1) << folderv1.Action_ACTION_UPDATE
	Delete     = Actions(1) << folderv1.Action_ACTION_DELETE
	Share      = Actions(1) << folderv1.Action_ACTION_SHARE
	Review     = Actions(1) << folderv1.Action_ACTION_REVIEW
	Everything = Read | Create | Update | Delete | Share | Review
)

func ActionsOf(list []folderv1.Action) (set Actions) {
	for _, action := range list {
		set |= 1 << action
	}
	return set
}

func (a Actions) Has(wanted Actions) bool { return a&wanted == wanted }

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
