package folder

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/fault"
)

// The lengths are in code points. proto/ has them too, but cannot see into paths and imports.
const (
	MaxName          = 255
	maxDescription   = 4096
	maxTags          = 64
	maxTag           = 64
	maxMetadataKeys  = 32
	maxMetadataKey   = 64
	maxMetadataValue = 1024
	MaxDepth         = 100
)

// CheckContent enforces what each of a folder's fields may hold.
func CheckContent(f *Folder) error {
	for _, field := range editableFields {
		if err := field.check(f); err != nil {
			return err
		}
	}
	return nil
}

// CheckNewName refuses a name that has nothing visible. Only a name that is being set has to pass,
// since a stored one may be like that, and must still move and come back with an undo.
func CheckNewName(name string) error {
	const brailleBlank = '\u2800'
	isVisible := func(r rune) bool { return !unicode.IsSpace(r) && !IsInvisible(r) && r != brailleBlank }
	if !strings.ContainsFunc(name, isVisible) {
		return fault.InvalidPayload.Errorf("the name is blank").WithRepair("give it a visible character")
	}
	return nil
}

// CheckPathName refuses to make a folder from a part of a path that a file system reads as a direction.
func CheckPathName(name string) error {
	if loose := NormalizeName(name); loose == "." || loose == ".." {
		return fault.InvalidPayload.Errorf("a path does not make a folder called %s, "+
			"and it does not mean this folder or its parent", fault.Quote(name)).
			WithRepair("write the whole path from the top")
	}
	return nil
}

func checkText(what, text string, most int) error {
	if utf8.RuneCountInString(text) > most {
		return fault.ValueTooLong.Errorf("the %s is longer than %d characters", what, most).WithRepair("shorten it")
	}
	if strings.ContainsRune(text, 0) {
		return fault.InvalidPayload.Errorf("the %s holds a NUL character", what).WithRepair("remove it")
	}
	return nil
}

func checkTags(tags []string) error {
	if len(tags) > maxTags {
		return fault.InvalidPayload.Errorf("there are %d tags", len(tags)).WithRepair("keep at most %d", maxTags)
	}
	for _, tag := range tags {
		if err := CheckLabel("tag", tag, maxTag); err != nil {
			return err
		}
	}
	return nil
}

// checkMetadata enforces the limits on the keys and values of metadata.
func checkMetadata(metadata map[string]string) error {
	if len(metadata) > maxMetadataKeys {
		return fault.InvalidPayload.Errorf("there are %d metadata keys", len(metadata)).
			WithRepair("keep at most %d", maxMetadataKeys)
	}
	for key, value := range metadata {
		if err := CheckLabel("metadata key", key, maxMetadataKey); err != nil {
			return err
		}
		if err := checkText("metadata value of "+fault.Quote(key), value, maxMetadataValue); err != nil {
			return err
		}
	}
	return nil
}

// CheckLabel refuses a short text that is blank, too long or has a control character. what names the text.
func CheckLabel(what, text string, most int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fault.InvalidPayload.Errorf("the %s is blank", what).WithRepair("give it a visible character")
	case utf8.RuneCountInString(text) > most:
		return fault.ValueTooLong.Errorf("the %s is longer than %d characters", what, most).WithRepair("shorten it")
	case strings.ContainsFunc(text, unicode.IsControl):
		return fault.InvalidPayload.Errorf("the %s %s holds a control character, such as a line break or tab",
			what, fault.Quote(text)).
			WithRepair("remove it")
	}
	return nil
}

// RepairName returns the nearest name that CheckLabel allows.
func RepairName(name string) string {
	runes := []rune(name)
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = ' '
		}
	}
	name = strings.TrimSpace(string(runes[:min(len(runes), MaxName)]))
	if name == "" {
		return "Untitled"
	}
	return name
}

// TooDeep is the refusal to put a folder past the depth limit. what names the folder.
func TooDeep(what string) error {
	return fault.TooDeep.Errorf("%s would be more than %d levels deep", what, MaxDepth).
		WithRepair("choose a parent nearer the top")
}
