// The usual standard headers, with lean containers and smart pointers.
//
// Instantiating the real ones would take two thirds of Clang's time, so they are read under other names. A
// member that is missing here survives Clang's recovery by name.
#define const_pointer_cast real_const_pointer_cast
#define deque real_deque
#define dynamic_pointer_cast real_dynamic_pointer_cast
#define enable_shared_from_this real_enable_shared_from_this
#define list real_list
#define make_optional real_make_optional
#define make_shared real_make_shared
#define make_unique real_make_unique
#define map real_map
#define optional real_optional
#define queue real_queue
#define set real_set
#define shared_ptr real_shared_ptr
#define stack real_stack
#define static_pointer_cast real_static_pointer_cast
#define unique_ptr real_unique_ptr
#define unordered_map real_unordered_map
#define unordered_set real_unordered_set
#define vector real_vector
#define weak_ptr real_weak_ptr

#include <algorithm>
#include <any>
#include <array>
#include <atomic>
#include <bitset>
#include <cassert>
#include <cfloat>
#include <chrono>
#include <climits>
#include <cmath>
#include <complex>
#include <condition_variable>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <iomanip>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <regex>
#include <set>
#include <shared_mutex>
#include <sstream>
#include <stack>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <typeindex>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#undef const_pointer_cast
#undef deque
#undef dynamic_pointer_cast
#undef enable_shared_from_this
#undef list
#undef make_optional
#undef make_shared
#undef make_unique
#undef map
#undef optional
#undef queue
#undef set
#undef shared_ptr
#undef stack
#undef static_pointer_cast
#undef unique_ptr
#undef unordered_map
#undef unordered_set
#undef vector
#undef weak_ptr

#define TORCHLEAK_CONTAINER(name, Element, Iterator)              \
  using value_type = Element;                                     \
  using reference = value_type&;                                  \
  using const_reference = const value_type&;                      \
  using size_type = size_t;                                       \
  using iterator = Iterator;                                      \
  using const_iterator = iterator;                                \
  name();                                                         \
  name(const name&);                                              \
  name(initializer_list<value_type>);                             \
  ~name();                                                        \
  name& operator=(const name&);                                   \
  name& operator=(initializer_list<value_type>);                  \
  iterator begin() const;                                         \
  iterator end() const;                                           \
  size_t size() const;                                            \
  bool empty() const;                                             \
  void clear();

#define TORCHLEAK_SEQUENCE(name)                                  \
  template <typename Item, typename = void>                       \
  struct name {                                                   \
    TORCHLEAK_CONTAINER(name, Item, Item*)                        \
    explicit name(size_t);                                        \
    name(size_t, const Item&);                                    \
    template <typename Iterator>                                  \
    name(Iterator*, Iterator*);                                   \
    Item& operator[](size_t) const;                               \
    Item& at(size_t) const;                                       \
    Item& front() const;                                          \
    Item& back() const;                                           \
    Item& top() const;                                            \
    Item* data() const;                                           \
    Item* rbegin() const;                                         \
    Item* rend() const;                                           \
    Item* erase(Item*, Item* = nullptr);                          \
    void push_back(const Item&);                                  \
    void push(const Item&);                                       \
  };

#define TORCHLEAK_SET(name)                                       \
  template <typename Key, typename = void, typename...>           \
  struct name {                                                   \
    TORCHLEAK_CONTAINER(name, Key, Key*)                          \
    iterator find(const Key&) const;                              \
    size_t count(const Key&) const;                               \
  };

#define TORCHLEAK_ENTRY pair<Key, Item>
#define TORCHLEAK_MAP(name)                                       \
  template <typename Key, typename Item, typename...>             \
  struct name {                                                   \
    TORCHLEAK_CONTAINER(name, TORCHLEAK_ENTRY, value_type*)       \
    using key_type = Key;                                         \
    using mapped_type = Item;                                     \
    Item& operator[](const Key&);                                 \
    Item& at(const Key&) const;                                   \
    iterator find(const Key&) const;                              \
    size_t count(const Key&) const;                               \
  };

#define TORCHLEAK_POINTER(name)                                   \
  using element_type = __remove_extent(Target);                   \
  using pointer = element_type*;                                  \
  name();                                                         \
  name(nullptr_t);                                                \
  name(const name&);                                              \
  explicit name(pointer);                                         \
  template <typename Deleter>                                     \
  name(pointer, Deleter);                                         \
  ~name();                                                        \
  name& operator=(const name&);                                   \
  pointer get() const;                                            \
  pointer operator->() const;                                     \
  __add_lvalue_reference(element_type) operator*() const;         \
  __add_lvalue_reference(element_type) operator[](size_t) const;  \
  explicit operator bool() const;                                 \
  bool operator==(const name&) const;                             \
  void reset(pointer = nullptr);

namespace std {
TORCHLEAK_SEQUENCE(vector)
TORCHLEAK_SEQUENCE(deque)
TORCHLEAK_SEQUENCE(list)
TORCHLEAK_SEQUENCE(queue)
TORCHLEAK_SEQUENCE(stack)
TORCHLEAK_SET(set)
TORCHLEAK_SET(unordered_set)
TORCHLEAK_MAP(map)
TORCHLEAK_MAP(unordered_map)

template <typename Target, typename = void>
struct unique_ptr {
  TORCHLEAK_POINTER(unique_ptr)
  template <typename... Other>
  unique_ptr(const unique_ptr<Other...>&);
  pointer release();
};

template <typename Target>
struct shared_ptr {
  TORCHLEAK_POINTER(shared_ptr)
  template <typename Other>
  shared_ptr(const shared_ptr<Other>&);
  template <typename... Other>
  shared_ptr(const unique_ptr<Other...>&);
};

template <typename Target>
struct weak_ptr {
  weak_ptr();
  weak_ptr(const shared_ptr<Target>&);
  shared_ptr<Target> lock() const;
};

template <typename Target>
struct enable_shared_from_this {
  shared_ptr<Target> shared_from_this() const;
};

template <typename Target, typename... Arguments>
unique_ptr<Target> make_unique(Arguments&&...);
template <typename Target, typename... Arguments>
shared_ptr<Target> make_shared(Arguments&&...);
template <typename Target, typename Source>
shared_ptr<Target> static_pointer_cast(const Source&);
template <typename Target, typename Source>
shared_ptr<Target> dynamic_pointer_cast(const Source&);
template <typename Target, typename Source>
shared_ptr<Target> const_pointer_cast(const Source&);

template <typename Item>
struct optional {
  using value_type = Item;
  optional();
  optional(nullopt_t);
  template <typename Given>
  optional(const Given&);
  ~optional();
  Item& value() const;
  Item& operator*() const;
  Item* operator->() const;
  bool has_value() const;
  explicit operator bool() const;
};

template <typename Item>
optional<Item> make_optional(Item);
}  // namespace std

// A worker reads this before its first file, and so loads once what nearly every file needs.
#define TORCHLEAK_WARM_UP                                                          \
  struct torchleak_warm_up {                                                       \
    std::string text = std::string("") + "" + std::to_string(1);                   \
    std::ostringstream stream;                                                     \
    std::ostream& printed = std::cout << text << "" << 1 << std::endl;             \
    std::runtime_error error{text};                                                \
    std::function<void()> function;                                                \
    std::map<std::string, std::vector<size_t>> table;                              \
  };
