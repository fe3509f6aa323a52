package web

import (
	"fmt"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A shift is what one user or role gains and loses, in words, or else how a hold that decides access is touched.
type shift struct {
	Subject      subject
	Gained, Lost string
	Hold         *folderv1.HoldShift
	// Group is set if it sums up several effects, and Link then leads to those.
	Group *folderv1.AccessGroup
	Link  string
}

// A subject is a user or a role, by name. Kind is also the parameter that selects its shifts.
type subject struct{ Kind, Name string }

var actionWords = map[folderv1.Action]string{
	folderv1.Action_ACTION_READ:   "see",
	folderv1.Action_ACTION_CREATE: "add to",
	folderv1.Action_ACTION_UPDATE: "edit",
	folderv1.Action_ACTION_DELETE: "delete from",
	folderv1.Action_ACTION_SHARE:  "share",
	folderv1.Action_ACTION_REVIEW: "review",
}

// A shiftMessage is an AccessShift or an AccessGroup.
type shiftMessage interface {
	GetSubject() *folderv1.Subject
	GetGained() []folderv1.Action
	GetLost() []folderv1.Action
	GetHold() *folderv1.HoldShift
}

func (v *visit) shift(m shiftMessage) shift {
	return shift{
		Subject: v.subjectOf(m.GetSubject()),
		Gained:  actionsInWords(m.GetGained()),
		Lost:    actionsInWords(m.GetLost()),
		Hold:    m.GetHold(),
	}
}

func (v *visit) subjectOf(s *folderv1.Subject) subject {
	if role := s.GetRole(); role != "" {
		return subject{"role", role}
	}
	return subject{"user", v.nameOf(s.GetUser())}
}

// inSentence words the subject, as in "lee" or "the role editors".
func (s subject) inSentence() string {
	if s.Kind == "role" {
		return "the role " + excerpt(s.Name)
	}
	return excerpt(s.Name)
}

func actionsInWords(actions []folderv1.Action) string {
	var words []string
	for _, action := range actions {
		words = append(words, actionWords[action])
	}
	return joinWords(words, "and")
}

// accessDeed says what a change of access did, as in "made a grant for lee to see /Staff".
func (v *visit) accessDeed(a *folderv1.AccessChange) string {
	made, hid := "made", "hid"
	if a.GetRevoked() {
		made, hid = "revoked", "stopped hiding"
	}
	token, grant, hidden := a.GetToken(), a.GetGrant(), a.GetHiddenField()
	switch {
	case token != nil:
		return fmt.Sprintf("%s %s for %s", made, tokenInWords(token), excerpt(v.nameOf(token.GetUser())))
	case grant != nil:
		return fmt.Sprintf("%s a grant for %s to %s %s",
			made, v.subjectOf(grant.GetSubject()).inSentence(), actionsInWords(grant.GetActions()), v.placeOf(grant))
	case hidden != nil:
		return fmt.Sprintf("%s the field %s from %s",
			hid, enum.Word(hidden.GetField()), v.subjectOf(hidden.GetSubject()).inSentence())
	}
	return "changed access"
}

func tokenInWords(t *folderv1.Token) string {
	switch {
	case t.GetDelegate():
		return "a delegate’s token"
	case t.GetAgent() && t.GetAdmin():
		return "an admin agent’s token"
	case t.GetAgent():
		return "an agent’s token"
	case t.GetAdmin():
		return "an admin’s token"
	}
	return "a token"
}

// placeOf names the folder of a grant by the path that it has today.
func (v *visit) placeOf(grant *folderv1.Grant) string {
	if grant.GetFolder() == folderpath.Top {
		return "all folders"
	}
	f, _ := v.folder(grant.GetFolder(), treeState{}, "path") // A folder that cannot be read goes without its name.
	// The id of a merged folder leads to its survivor, on which the grant does not hold.
	if f.GetId() != grant.GetFolder() {
		return "a folder"
	}
	return excerpt(f.GetPath())
}
