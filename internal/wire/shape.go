package wire

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
)

// An empty object takes two bytes to send and a hundred times that once decoded, so the limit on
// bytes does not bound memory. These do, and leave room for any request within the other limits.
const (
	maxObjects = 20 * MaxItems
	maxValues  = 100 * MaxItems
	maxNesting = 8 * MaxFilterDepth
)

// A shape counts what decoding would build.
type shape struct{ objects, values, depth int }

func (s *shape) exceeded() bool {
	return s.objects > maxObjects || s.values > maxValues || s.depth > maxNesting
}

func (s *shape) err() error {
	switch {
	case s.depth > maxNesting:
		return fault.LimitExceeded.Errorf("the request is nested too deeply (the limit for a filter is %d levels)",
			MaxFilterDepth).
			WithRepair("flatten it")
	case s.exceeded():
		return fault.LimitExceeded.Errorf("the request holds too many items "+
			"(the limit is %d to a list, and in all %d objects and %d values)", MaxItems, maxObjects, maxValues).
			WithRepair("split the work into several calls")
	}
	return nil
}

// CheckJSON refuses JSON that would take too much memory to decode. It leaves syntax to the decoder.
func CheckJSON(data []byte) error {
	var s shape
	inString := false
	for i := 0; i < len(data) && !s.exceeded(); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == ',':
			s.values++
		case c == '{' || c == '[':
			s.objects++
			s.depth++
		case c == '}' || c == ']':
			s.depth--
		}
	}
	return s.err()
}

// CheckProto is CheckJSON for the binary form of a message.
func CheckProto(data []byte, message protoreflect.MessageDescriptor) error {
	var s shape
	s.addProto(data, message)
	return s.err()
}

func (s *shape) addProto(data []byte, message protoreflect.MessageDescriptor) {
	s.objects++
	s.depth++
	for len(data) > 0 && !s.exceeded() {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		s.values++
		field := message.Fields().ByNumber(number)
		if field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			nested, _ := protowire.ConsumeBytes(data[tagSize:])
			s.addProto(nested, field.Message())
		}
		data = data[size:]
	}
	if !s.exceeded() {
		s.depth--
	}
}
