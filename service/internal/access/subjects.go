package access

import (
	"slices"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// SubjectText returns a user or a role as it is stored.
func SubjectText(subject *folderv1.Subject) string {
	if subject.GetRole() != "" {
		return "role:" + subject.GetRole()
	}
	return "user:" + subject.GetUser()
}

// SubjectMessage is the inverse of SubjectText.
func SubjectMessage(text string) *folderv1.Subject {
	if role, ok := strings.CutPrefix(text, "role:"); ok {
		return &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: role}}
	}
	return &folderv1.Subject{Kind: &folderv1.Subject_User{User: strings.TrimPrefix(text, "user:")}}
}

// WithRole makes role the first of roles.
func WithRole(a *folderv1.Accountability) *folderv1.Accountability {
	if role := a.GetRole(); role != "" {
		others := slices.DeleteFunc(a.GetRoles(), func(other string) bool { return other == role })
		a.Roles = append([]string{role}, others...)
	} else if len(a.GetRoles()) > 0 {
		a.Role = a.GetRoles()[0]
	}
	return a
}

// Author returns a user as the record of a change or of a proposal describes it.
func Author(tenant, user string, d store.ChangeDetail) *folderv1.Accountability {
	return WithRole(&folderv1.Accountability{
		Tenant:    tenant,
		User:      user,
		Roles:     slices.Clone(d.Roles),
		Admin:     d.Admin,
		Ip:        d.IP,
		UserAgent: d.UserAgent,
		Origin:    d.Origin,
	})
}

// Subjects returns the subjects whose grants a user holds.
func Subjects(user *folderv1.Accountability) []string {
	subjects := []string{"user:" + user.GetUser()}
	for _, role := range user.GetRoles() {
		subjects = append(subjects, "role:"+role)
	}
	return subjects
}
