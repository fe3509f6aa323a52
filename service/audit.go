package service

import (
	"fmt"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// audit records in history that the caller has changed access.
func (c *caller) audit(tx *store.WriteTx, now time.Time, what *folderv1.AccessChange) {
	recordAccess(tx, c.newChange(folderv1.ChangeKind_CHANGE_KIND_ACCESS), now, what)
}

// recordAccess adds a change of access to history. The record holds no folder's name.
func recordAccess(tx *store.WriteTx, change *store.Change, now time.Time, what *folderv1.AccessChange) {
	change.Detail.Summary = describeAccess(what)
	change.Detail.Access.Message = what
	tx.AccessChanged()
	record(tx, change, now)
}

func describeAccess(what *folderv1.AccessChange) string {
	if hidden := what.GetHiddenField(); hidden != nil {
		format := "hid %s from %s"
		if what.GetRevoked() {
			format = "showed %s to %s again"
		}
		return fmt.Sprintf(format, folder.FieldText(hidden.GetField()), quoteSubject(hidden.GetSubject()))
	}
	verb := "made"
	if what.GetAutomatic() {
		verb = "dropped"
	} else if what.GetRevoked() {
		verb = "revoked"
	}
	if g := what.GetGrant(); g != nil {
		return fmt.Sprintf("%s grant %s of %s on %s to %s",
			verb, g.GetId(), access.ActionsOf(g.GetActions()), g.GetFolder(), quoteSubject(g.GetSubject()))
	}
	return verb + " " + describeToken(what.GetToken())
}

func quoteSubject(s *folderv1.Subject) string { return fault.Quote(access.SubjectText(s)) }

func describeToken(t *folderv1.Token) string {
	kind := ""
	switch {
	case t.GetAllTenants():
		kind = "all-tenants delegate "
	case t.GetDelegate():
		kind = "delegate "
	case t.GetAdmin():
		kind = "admin "
	}
	token := "token " + t.GetId() + " for " + fault.Quote(t.GetUser())
	if t.GetAgent() {
		return fmt.Sprintf("%sagent %s, with an allowance of %d", kind, token, t.GetAllowance())
	}
	return kind + token
}
