# Lets `./dev test wheel` pack the ordinary build with the real pyproject.toml and install rules, compiling nothing.

cmake_minimum_required(VERSION 3.22)
project(prebuilt LANGUAGES NONE)

add_custom_target(portable)
install(CODE "include([[${BUILD_FOLDER}/cmake_install.cmake]])" ALL_COMPONENTS)
