// Package enum spells the values of the API's enums as users write them: FIELD_CREATED_AT is created_at.
package enum

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// A Value is a value of any generated enum.
type Value interface {
	~int32
	protoreflect.Enum
	String() string
}

// Word returns a value's name in lower case, without the prefix that all values of its enum share.
func Word[V Value](value V) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix(value.Descriptor())))
}

// Words returns the Word of each value.
func Words[V Value](values []V) []string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = Word(value)
	}
	return words
}

// Parse is the inverse of Word. For a word that the enum lacks, it returns the unspecified value.
func Parse[V Value](word string) (value V) {
	descriptor := value.Descriptor()
	name := protoreflect.Name(prefix(descriptor) + strings.ToUpper(word))
	if found := descriptor.Values().ByName(name); found != nil {
		return V(found.Number())
	}
	return value
}

// prefix relies on buf's lint rules, by which the first value of each enum is the prefix and "UNSPECIFIED".
func prefix(descriptor protoreflect.EnumDescriptor) string {
	return strings.TrimSuffix(string(descriptor.Values().Get(0).Name()), "UNSPECIFIED")
}
