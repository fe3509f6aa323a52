package access

import (
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func SubjectText(subject *folderv1.Subject) string {
	if subject.GetRole() != "" {
		return "role:" + subject.GetRole()
	}
	return "user:" + subject.GetUser()
}

func SubjectMessage(text string) *folderv1.Subject {
	if role, ok := strings.CutPrefix(text, "role:"); ok {
		return &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: role}}
	}
	return &folderv1.Subject{Kind: &folderv1.Subject_User{User: strings.TrimPrefix(text, "user:")}}
}
