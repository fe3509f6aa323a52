package fault

import "fmt"

// NoItem is the index of something that no item of a request asked for.
const NoItem = -1

// WithoutItem takes the index from a refusal about a reference that was in no list.
func WithoutItem(err error) error {
	if failure := Refusal(err); failure != nil {
		failure.Detail.Index = nil
	}
	return err
}

// InStep says which step of a plan failed.
func InStep(index int, err error) error {
	if failure := Refusal(err); failure != nil {
		failure.Detail.Step = new(int32(index))
		failure.Problem = fmt.Sprintf("step %d (counting from 0): %s", index, failure.Problem)
	}
	return err
}

// Refusal returns err if it is the service's own verdict on a request, and otherwise nil.
func Refusal(err error) *Error {
	failure, _ := err.(*Error) //nolint:errorlint // a wrapped one is a failure of the store
	return failure
}

// InItem says which item of a list failed.
func InItem(index, of int, err error) error {
	if failure := Refusal(err); failure != nil && index != NoItem {
		failure.Detail.Index = new(int32(index))
		if of > 1 {
			failure.Problem = fmt.Sprintf("item %d (counting from 0): %s", index, failure.Problem)
		}
	}
	return err
}

// Plural returns the form of a word that goes with a number.
func Plural(n int64, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
