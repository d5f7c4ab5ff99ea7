function findingNote() {}
