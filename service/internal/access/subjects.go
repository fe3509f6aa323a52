package access

import (
	"slices"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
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
		a.Roles = append([]string{role}, slices.DeleteFunc(a.GetRoles(), func(other string) bool { return other == role })...)
	} else if len(a.GetRoles()) > 0 {
		a.Role = a.GetRoles()[0]
	}
	return a
}

// Subjects returns the subjects whose grants a user holds.
func Subjects(user *folderv1.Accountability) []string {
	subjects := []string{"user:" + user.GetUser()}
	for _, role := range user.GetRoles() {
		subjects = append(subjects, "role:"+role)
	}
	return subjects
}
