#define FROM_HEADER 0
